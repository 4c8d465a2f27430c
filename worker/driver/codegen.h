// From the LLVM dialect down to machine code, by the steps of the stock command that
// lib/job/back_end.h spells. Runs in a child.

#ifndef MLIRD_WORKER_DRIVER_CODEGEN_H_
#define MLIRD_WORKER_DRIVER_CODEGEN_H_

#include "mlir/IR/Diagnostics.h"
#include "mlird/v1/job.pb.h"

namespace llvm {
class Module;
class TargetMachine;
class raw_pwrite_stream;
}  // namespace llvm

namespace mlird {

// Teaches `context` every translation that mlir-translate has; mlir-opt has only some.
void AddTranslationsToLlvm(mlir::MLIRContext& context);

// Optimizes `module` for `machine`, and writes it to `out` in the form `emit`. Without a machine,
// LLVM IR stays just what mlir-translate prints. Errors are reported at `place`.
llvm::LogicalResult GenerateCode(llvm::Module& module, llvm::TargetMachine* machine, v1::Emit emit,
                                 llvm::raw_pwrite_stream& out, mlir::Location place);

}  // namespace mlird

#endif  // MLIRD_WORKER_DRIVER_CODEGEN_H_

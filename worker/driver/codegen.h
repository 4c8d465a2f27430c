// From the LLVM dialect down to machine code. Runs in a child.

#ifndef MLIRD_WORKER_DRIVER_CODEGEN_H_
#define MLIRD_WORKER_DRIVER_CODEGEN_H_

#include "mlir/IR/Diagnostics.h"

namespace llvm {
class Module;
}  // namespace llvm

namespace mlird {

namespace internal {
class ChildRequest;
}  // namespace internal

// Teaches `context` every translation that mlir-translate has; mlir-opt has only some.
void AddTranslationsToLlvm(mlir::MLIRContext& context);

// Optimizes `module` and writes it to standard output, as the request's `emit`, `target` and
// `optimization_level` say.
llvm::LogicalResult GenerateCode(
    llvm::Module& module, const internal::ChildRequest& request,
    llvm::function_ref<void(mlir::DiagnosticSeverity, const llvm::Twine&)> report);

}  // namespace mlird

#endif  // MLIRD_WORKER_DRIVER_CODEGEN_H_

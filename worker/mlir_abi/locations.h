// Whether a job has read the name of a file from a location. Until it does, nothing that it makes
// can depend on where its input is, in however hidden a form. Thread-safe. Runs in a child.

#ifndef MLIRD_WORKER_MLIR_ABI_LOCATIONS_H_
#define MLIRD_WORKER_MLIR_ABI_LOCATIONS_H_

#include "mlir/IR/Location.h"

namespace mlird::abi {

// False too where the seams are not proven.
bool HasIgnoredFileNames();

// For names that do not go into the job's result.
void PeekAtFileNames(llvm::function_ref<void()> read);
llvm::StringRef PeekAtFileName(mlir::FileLineColLoc place);

// For the self-test.
void ReadFileNames(mlir::MLIRContext* context);

}  // namespace mlird::abi

#endif  // MLIRD_WORKER_MLIR_ABI_LOCATIONS_H_

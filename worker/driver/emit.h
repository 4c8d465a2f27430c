#ifndef MLIRD_WORKER_DRIVER_EMIT_H_
#define MLIRD_WORKER_DRIVER_EMIT_H_

#include "worker/mlir_abi/seam.h"

namespace llvm {
class Module;
}  // namespace llvm

namespace mlir {
class Operation;
}  // namespace mlir

namespace mlird {

// Null after an error. The module is leaked, as the process is about to end.
MLIRD_MAY_LACK llvm::Module* TranslateToLlvm(mlir::Operation* op);

}  // namespace mlird

#endif  // MLIRD_WORKER_DRIVER_EMIT_H_

// What a child leaves undone at the end of its job.

#include "llvm/ADT/Statistic.h"
#include "mlir/IR/Operation.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/mlir_abi/seam.h"
#include "worker/mlir_abi/uniquer.h"

namespace llvm {
// Of llvm/Pass.h, whose library a program on MLIR need not have.
[[gnu::weak]] extern bool TimePassesIsEnabled;  // NOLINT(readability-identifier-naming)
}  // namespace llvm

namespace mlird::abi {

// The destructor of InitLLVM, which frees every registry. In a child that only copies the parent's
// pages, unless LLVM has statistics or timers to print.
MLIRD_MLIR_SEAM(void, ShutDown, (void* self), "_ZN4llvm8InitLLVMD1Ev") {
  if (CurrentWatch().child == nullptr || llvm::AreStatisticsEnabled() ||
      (&llvm::TimePassesIsEnabled != nullptr && llvm::TimePassesIsEnabled)) {
    RealShutDown(self);
  }
}

// The destructor of MLIRContext, which frees every op name, type and attribute, and joins the
// threads.
MLIRD_MLIR_SEAM(void, DestroyContext, (void* self), "_ZN4mlir11MLIRContextD1Ev") {
  EndShortcutOf(self);
  if (CurrentWatch().finished_module == nullptr) RealDestroyContext(self);
}

// With this the driver frees every op after printing it.
MLIRD_MLIR_SEAM(void, Erase, (mlir::Operation& op), "_ZN4mlir9Operation5eraseEv") {
  if (&op != CurrentWatch().finished_module) RealErase(op);
}
MLIRD_CHECK_SEAM(Erase, &mlir::Operation::erase);

}  // namespace mlird::abi

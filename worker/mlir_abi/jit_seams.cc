// The stock runner leaves a file for `perf` in the user's home. A sealed job has neither, and the
// attempt would only print an error.

#include "llvm/ExecutionEngine/JITEventListener.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/mlir_abi/seam.h"
#include "worker/runtime/child.h"

namespace mlird::abi {

#if LLVM_USE_PERF
MLIRD_MLIR_SEAM(llvm::JITEventListener*, MakePerfListener, (),
                "_ZN4llvm16JITEventListener26createPerfJITEventListenerEv") {
  const Child* const child = CurrentWatch().child;
  return child != nullptr && !child->request().has_open() ? nullptr : RealMakePerfListener();
}
MLIRD_CHECK_SEAM(MakePerfListener, &llvm::JITEventListener::createPerfJITEventListener);
#endif

}  // namespace mlird::abi

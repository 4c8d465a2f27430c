// The seam on the translation to LLVM IR, which not every build of MLIR has.

#include "llvm/IR/Module.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/mlir_abi/seam.h"

namespace mlird::abi {

MLIRD_MLIR_SEAM(
    std::unique_ptr<llvm::Module>, Translate,
    (mlir::Operation* op, llvm::LLVMContext& context, llvm::StringRef name, bool unverified),
    "_ZN4mlir23translateModuleToLLVMIREPNS_9OperationERN4llvm11LLVMContextENS2_9StringRefEb") {
  return Watched(Activity::kTranslate, op,
                 [&] { return RealTranslate(op, context, name, unverified); });
}
MLIRD_CHECK_SEAM(Translate, &mlir::translateModuleToLLVMIR);

}  // namespace mlird::abi

// TranslationCheck for an MLIR without the LLVM dialect, whose build leaves out translatable.cc.

#include "worker/probes/why/translatable.h"

namespace mlird {

#ifdef MLIRD_IN_OTHER_PROJECT
[[gnu::weak]] TranslationCheck::TranslationCheck() {}
[[gnu::weak]] bool TranslationCheck::IsHeadedForLlvm(mlir::Operation* /*root*/) { return false; }
[[gnu::weak]] bool TranslationCheck::HasTranslation(mlir::Operation* op) const {
  return op->getName().getStringRef() == "builtin.module";
}
[[gnu::weak]] bool TranslationCheck::HasNewUnboundReference(mlir::Operation* /*op*/) {
  return false;
}
#endif

}  // namespace mlird

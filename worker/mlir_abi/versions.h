// What differs among the releases of MLIR, in the API that the rest of the worker uses.

#ifndef MLIRD_WORKER_MLIR_ABI_VERSIONS_H_
#define MLIRD_WORKER_MLIR_ABI_VERSIONS_H_

#include "llvm/Config/llvm-config.h"

namespace mlird::abi {

// These two take a ConversionConfig.
bool MayRollBack(const auto& config) {
  if constexpr (requires { config.allowPatternRollback; }) return config.allowPatternRollback;
  return true;
}

bool FoldsAfterPatterns(const auto& config) {
  if constexpr (requires { config.foldingMode; }) {
    return config.foldingMode == decltype(config.foldingMode)::AfterPatterns;
  }
  return false;
}

// Of a DIRecursiveTypeAttrInterface.
bool IsSelfReference(auto type) {
  if constexpr (requires { type.getIsRecSelf(); }) {
    return type.getIsRecSelf();
  } else {
    return type.isRecSelf();
  }
}

// For a function that takes an llvm::Triple since the release `kRelease`, and its text before that.
template <int kRelease>
const auto& TripleSince(const auto& triple) {
  if constexpr (LLVM_VERSION_MAJOR >= kRelease) {
    return triple;
  } else {
    return triple.str();
  }
}

}  // namespace mlird::abi

#endif  // MLIRD_WORKER_MLIR_ABI_VERSIONS_H_

// What differs among the releases of MLIR, in the API that the rest of the worker uses.

#ifndef MLIRD_WORKER_MLIR_ABI_VERSIONS_H_
#define MLIRD_WORKER_MLIR_ABI_VERSIONS_H_

#include <type_traits>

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

// These three take OpPrintingFlags. MLIR 19 cannot take back --mlir-print-local-scope.
auto WithoutLocalScope(auto flags) {
  if constexpr (requires { flags.useLocalScope(false); }) flags.useLocalScope(false);
  return flags;
}

auto WithPlainNames(auto flags) {
  if constexpr (requires { flags.printNameLocAsPrefix(false); }) flags.printNameLocAsPrefix(false);
  return flags;
}
bool NamesValuesByLocation(const auto& flags) {
  if constexpr (requires { flags.shouldUseNameLocAsPrefix(); })
    return flags.shouldUseNameLocAsPrefix();
  return false;
}

// For a change to a function's arguments or results, which can fail only since MLIR 21.
bool Succeeds(const auto& change) {
  if constexpr (std::is_void_v<decltype(change())>) {
    change();
    return true;
  } else {
    return change().succeeded();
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

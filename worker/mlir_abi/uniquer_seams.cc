// The seam behind uniquer.h.

#include <array>

#include "mlir/IR/MLIRContext.h"
#include "mlir/Support/StorageUniquer.h"
#include "worker/mlir_abi/seam.h"
#include "worker/mlir_abi/uniquer.h"

namespace mlird::abi {
namespace {

using Storage = mlir::StorageUniquer::BaseStorage;
using IsEqual = llvm::function_ref<bool(const Storage*)>;
using Construct = llvm::function_ref<Storage*(mlir::StorageUniquer::StorageAllocator&)>;

// A kind of storage is in only one of a context's uniquers.
struct Recent {
  const void* kind;
  Storage* storage;
  unsigned hash;
};
// Small enough to stay in the processor's cache.
using Recents = std::array<Recent, 4096>;

const void* shortcut_context = nullptr;
std::array<const mlir::StorageUniquer*, 3> uniquers = {};
// Never freed: MLIR's threads live as long as their context.
constinit thread_local Recents* recents = nullptr;

}  // namespace

// It is private, and a plain pointer stands for the TypeID.
MLIRD_MLIR_SEAM(
    Storage*, Unique,
    (mlir::StorageUniquer* uniquer, const void* kind, unsigned hash, IsEqual is_equal,
     Construct construct),
    "_ZN4mlir14StorageUniquer28getParametricStorageTypeImplENS_6TypeIDEjN4llvm12function_"
    "refIFbPKNS0_11BaseStorageEEEENS3_IFPS4_RNS0_16StorageAllocatorEEEE") {
  if (uniquer != uniquers[0] && uniquer != uniquers[1] && uniquer != uniquers[2]) {
    return original_of_Unique(uniquer, kind, hash, is_equal, construct);
  }
  if (recents == nullptr) recents = new Recents();
  Recent& recent = (*recents)[(hash ^ (reinterpret_cast<uintptr_t>(kind) >> 3)) % recents->size()];
  if (recent.hash == hash && recent.kind == kind && is_equal(recent.storage)) return recent.storage;
  Storage* const storage = original_of_Unique(uniquer, kind, hash, is_equal, construct);
  recent = {kind, storage, hash};
  return storage;
}

void ShortcutUniquersOf(mlir::MLIRContext& context) {
  if (shortcut_context != nullptr) return;
  shortcut_context = &context;
  uniquers = {&context.getAttributeUniquer(), &context.getTypeUniquer(),
              &context.getAffineUniquer()};
}

void EndShortcutOf(const void* context) {
  if (context == shortcut_context) uniquers = {};
}

}  // namespace mlird::abi

#include "worker/mlir_abi/resources.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinDialect.h"

namespace mlird::abi {
namespace {

using Manager = mlir::DialectResourceBlobManager;
using Entry = Manager::BlobEntry;
using Data = std::optional<mlir::AsmResourceBlob>;

// An explicit instantiation may name a private member. These hand theirs to a friend.
llvm::StringMap<Entry>& EntriesOf(Manager& manager);
Data& DataOf(Entry& entry);
mlir::FallbackAsmResourceMap* FallbackOf(const mlir::ParserConfig& config);

template <auto kEntries, auto kData, auto kFallback>
struct Access {
  friend llvm::StringMap<Entry>& EntriesOf(Manager& manager) { return manager.*kEntries; }
  friend Data& DataOf(Entry& entry) { return entry.*kData; }
  friend mlir::FallbackAsmResourceMap* FallbackOf(const mlir::ParserConfig& config) {
    return config.*kFallback;
  }
};
template struct Access<&Manager::blobMap, &Entry::blob, &mlir::ParserConfig::fallbackResourceMap>;

}  // namespace

Manager& BuiltinResources(mlir::MLIRContext& context) {
  return mlir::DenseResourceElementsHandle::getManagerInterface(&context).getBlobManager();
}

void ForEachResource(mlir::MLIRContext& context,
                     llvm::function_ref<void(llvm::StringRef, Data&)> visit) {
  for (auto& entry : EntriesOf(BuiltinResources(context))) {
    visit(entry.getKey(), DataOf(entry.getValue()));
  }
}

mlir::FallbackAsmResourceMap* UnclaimedResources(const mlir::ParserConfig& config) {
  return FallbackOf(config);
}

}  // namespace mlird::abi

#include "worker/probes/weights.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"
#include "worker/mlir_abi/resources.h"

namespace mlird {

using Data = std::optional<mlir::AsmResourceBlob>;

uint64_t WeightBytes(mlir::MLIRContext& context) {
  uint64_t bytes = 0;
  abi::ForEachResource(context, [&](llvm::StringRef /*name*/, Data& data) {
    if (data) bytes += data->getData().size();
  });
  return bytes;
}

WeightsAside::WeightsAside(mlir::MLIRContext& context, Filter is_taken) {
  abi::ForEachResource(context, [&](llvm::StringRef /*name*/, Data& data) {
    if (!data || (is_taken && !is_taken(*data))) return;
    taken_.emplace_back(&data, std::move(*data));
    data.reset();
  });
}

WeightsAside::~WeightsAside() {
  for (auto& [place, data] : taken_) place->emplace(std::move(data));
}

void DropWeightsOfGlobals(mlir::Operation* root, bool or_missing) {
  const auto value = mlir::StringAttr::get(root->getContext(), "value");
  root->walk([&](mlir::Operation* op) {
    if (op->getName().getStringRef() != "llvm.mlir.global") return;
    auto weights = op->getAttrOfType<mlir::DenseResourceElementsAttr>(value);
    if (weights && (or_missing || weights.getRawHandle().getBlob() != nullptr)) {
      op->setInherentAttr(value, {});
    }
  });
}

}  // namespace mlird

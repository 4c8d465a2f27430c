// fill-weights: gives each `dense_resource` seeded data, so that a test needs no large file to make
// a large model. weigh: notes the sum of their first bytes, and with `dies` crashes if there is
// any.

#include <random>

#include "llvm/Support/xxhash.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/Pass/Pass.h"

namespace mlird::testing {
namespace {

void ForEachWeight(mlir::Operation* root,
                   llvm::function_ref<void(mlir::DenseResourceElementsAttr)> visit) {
  root->walk([&](mlir::Operation* op) { op->getAttrDictionary().walk(visit); });
}

class FillPass : public mlir::PassWrapper<FillPass, mlir::OperationPass<>> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FillPass)

  llvm::StringRef getArgument() const override { return "fill-weights"; }
  llvm::StringRef getDescription() const override { return "Makes up the data of resources"; }

  void runOnOperation() override {
    ForEachWeight(getOperation(), [](mlir::DenseResourceElementsAttr weights) {
      const size_t bytes =
          weights.getNumElements() * weights.getType().getElementTypeBitWidth() / 8;
      mlir::AsmResourceBlob blob = mlir::HeapAsmResourceBlob::allocate(bytes, alignof(uint64_t));
      std::mt19937_64 random(llvm::xxh3_64bits(weights.getRawHandle().getKey()));
      auto* words = reinterpret_cast<uint64_t*>(blob.getMutableData().data());
      std::generate_n(words, bytes / sizeof(uint64_t), random);
      weights.getRawHandle().getResource()->setBlob(std::move(blob));
    });
  }
};

class WeighPass : public mlir::PassWrapper<WeighPass, mlir::OperationPass<>> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(WeighPass)

  WeighPass() = default;
  WeighPass(const WeighPass& other) : PassWrapper(other) {}

  llvm::StringRef getArgument() const override { return "weigh"; }
  llvm::StringRef getDescription() const override { return "Reads the data of resources"; }

  void runOnOperation() override {
    int64_t sum = 0;
    ForEachWeight(getOperation(), [&](mlir::DenseResourceElementsAttr weights) {
      const mlir::AsmResourceBlob* blob = weights.getRawHandle().getBlob();
      if (blob != nullptr && dies_) abort();
      if (blob != nullptr) sum += static_cast<uint8_t>(blob->getData().front());
    });
    getOperation()->setAttr("a.weight",
                            mlir::IntegerAttr::get(mlir::IndexType::get(&getContext()), sum));
  }

 private:
  Option<bool> dies_{*this, "dies", llvm::cl::desc("Crash on any data")};
};

const mlir::PassRegistration<FillPass> kFill;
const mlir::PassRegistration<WeighPass> kWeigh;

}  // namespace
}  // namespace mlird::testing

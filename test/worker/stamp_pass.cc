// stamp: counts its runs in an attribute, so that each leaves IR that was not seen before.

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/Pass/Pass.h"

namespace mlird::testing {
namespace {

class StampPass : public mlir::PassWrapper<StampPass, mlir::OperationPass<>> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(StampPass)

  llvm::StringRef getArgument() const override { return "stamp"; }
  llvm::StringRef getDescription() const override { return "Counts its runs on an op"; }

  void runOnOperation() override {
    const auto last = getOperation()->getAttrOfType<mlir::IntegerAttr>("a.stamp");
    getOperation()->setAttr("a.stamp", mlir::IntegerAttr::get(mlir::IndexType::get(&getContext()),
                                                              last ? last.getInt() + 1 : 1));
  }
};

const mlir::PassRegistration<StampPass> kRegistration;

}  // namespace
}  // namespace mlird::testing

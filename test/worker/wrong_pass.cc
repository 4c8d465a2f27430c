// wrong: miscompiles, by making a difference of each sum that is marked.

#include "mlir/IR/Builders.h"
#include "mlir/Pass/Pass.h"

namespace mlird::testing {
namespace {

class WrongPass : public mlir::PassWrapper<WrongPass, mlir::OperationPass<>> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(WrongPass)

  llvm::StringRef getArgument() const override { return "wrong"; }
  llvm::StringRef getDescription() const override { return "Miscompiles on purpose"; }

  void runOnOperation() override {
    getOperation()->walk([](mlir::Operation* op) {
      if (!op->hasAttr("marked") || op->getName().getStringRef() != "arith.addf") return;
      mlir::OpBuilder builder(op);
      op->replaceAllUsesWith(builder.create(op->getLoc(), builder.getStringAttr("arith.subf"),
                                            op->getOperands(), op->getResultTypes()));
      op->erase();
    });
  }
};

const mlir::PassRegistration<WrongPass> kRegistration;

}  // namespace
}  // namespace mlird::testing

// A pass that gives each op a location of its own, by which a test can know it after the next pass.

#include <atomic>

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassRegistry.h"

namespace mlird::testing {
namespace {

class RelocatePass : public mlir::PassWrapper<RelocatePass, mlir::OperationPass<>> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(RelocatePass)

  llvm::StringRef getArgument() const override { return "relocate"; }
  llvm::StringRef getDescription() const override { return "Gives each op a new location"; }

  void runOnOperation() override {
    static std::atomic<unsigned> last = 0;
    getOperation()->walk([&](mlir::Operation* op) {
      op->setLoc(mlir::FileLineColLoc::get(&getContext(), "op", ++last, 0));
    });
  }
};

const mlir::PassRegistration<RelocatePass> kRegistration;

}  // namespace
}  // namespace mlird::testing

// picky{do=crash|hang}: fails only on IR with two ops that have the attribute `demo.key`, so a test
// knows what a reduction has to keep. With `hang`, one such op makes it slow.

#include <unistd.h>

#include "mlir/Pass/Pass.h"

namespace mlird::testing {
namespace {

class PickyPass : public mlir::PassWrapper<PickyPass, mlir::OperationPass<>> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PickyPass)

  PickyPass() = default;
  PickyPass(const PickyPass& other) : PassWrapper(other) {}

  llvm::StringRef getArgument() const override { return "picky"; }
  llvm::StringRef getDescription() const override { return "Fails on certain IR"; }

  void runOnOperation() override {
    int keys = 0;
    getOperation()->walk([&](mlir::Operation* op) { keys += op->hasAttr("demo.key") ? 1 : 0; });
    const bool hangs = llvm::is_contained(actions_, "hang");
    if (hangs && keys == 1) usleep(150'000);
    if (keys < 2) return;
    if (llvm::is_contained(actions_, "crash")) *static_cast<volatile int*>(nullptr) = 0;
    while (hangs && pause() != 0) continue;
  }

 private:
  ListOption<std::string> actions_{*this, "do", llvm::cl::desc("How to fail")};
  Option<int> unused_{*this, "unused", llvm::cl::desc("Changes nothing")};
};

const mlir::PassRegistration<PickyPass> kRegistration;

}  // namespace
}  // namespace mlird::testing

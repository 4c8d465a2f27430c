// Spares a job without flags the work that nobody would see. Any other job keeps it: some flags
// have the context's destructor write a file, and with --split-input-file there is more to do after
// it.

#include <atomic>

#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/runtime/child.h"

namespace mlird {
namespace {

// The op that has been verified whole since the last pass began.
std::atomic<const mlir::Operation*> verified = nullptr;

class ForgetVerified : public mlir::PassInstrumentation {
  void runBeforePass(mlir::Pass* /*pass*/, mlir::Operation* /*op*/) override { verified = nullptr; }
};

class PlainJob : public Intervention {
  void Instrument(mlir::PassManager& manager) override {
    manager.addInstrumentation(std::make_unique<ForgetVerified>());
  }

  // The printer verifies the module again, right after the last pass's verifier has.
  bool TakesOverVerifying(mlir::Operation* op, bool recursively,
                          llvm::function_ref<llvm::LogicalResult()> /*verify*/) override {
    return verified.exchange(recursively ? op : nullptr) == op &&
           op == CurrentWatch().finished_module;
  }

  llvm::LogicalResult AfterPipeline(mlir::Operation* op, llvm::LogicalResult result) override {
    if (result.succeeded()) CurrentWatch().finished_module = op;
    return result;
  }
};

}  // namespace

std::unique_ptr<Intervention> CreatePlainJob(Child& child) {
  const internal::ChildRequest& request = child.request();
  const bool is_plain = request.pipeline_argument() != 0 && !request.has_task() &&
                        request.probes().empty() &&
                        std::cmp_equal(request.argv_size(), request.pipeline_argument() + 1);
  return is_plain ? std::make_unique<PlainJob>() : nullptr;
}

}  // namespace mlird

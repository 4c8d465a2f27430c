// What a child leaves undone at the end of its job.

#include <atomic>

#include "lib/base/seam.h"
#include "llvm/ADT/Statistic.h"
#include "llvm/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/runtime/child.h"

namespace mlird {
namespace {

// What the pipeline of a job without flags ran on, once it has finished.
const mlir::Operation* finished_module = nullptr;

// The op that has been verified whole since the last pass began.
std::atomic<const mlir::Operation*> verified = nullptr;

class PassWatcher : public mlir::PassInstrumentation {
  void runBeforePass(mlir::Pass* /*pass*/, mlir::Operation* /*op*/) override { verified = nullptr; }
};

class PlainJobProbe : public Probe {
  void Instrument(mlir::PassManager& manager) override {
    manager.addInstrumentation(std::make_unique<PassWatcher>());
  }

  // The printer verifies the module again, right after the last pass's verifier has.
  bool TakesOverVerifying(mlir::Operation* op, bool recursively,
                          llvm::function_ref<llvm::LogicalResult()> /*verify*/) override {
    return verified.exchange(recursively ? op : nullptr) == op && op == finished_module;
  }

  llvm::LogicalResult PipelineFinished(mlir::PassManager& /*manager*/, mlir::Operation* op,
                                       bool outermost, llvm::LogicalResult result) override {
    if (outermost && result.succeeded()) finished_module = op;
    return result;
  }
};

const ProbeRegistration kRegistration(110, [](Child& child) -> std::unique_ptr<Probe> {
  const internal::ChildRequest& request = child.request();
  const bool is_plain = request.pipeline_argument() != 0 && !request.has_task() &&
                        request.probes().empty() &&
                        std::cmp_equal(request.argv_size(), request.pipeline_argument() + 1);
  return is_plain ? std::make_unique<PlainJobProbe>() : nullptr;
});

}  // namespace

// The destructor of InitLLVM, which frees every registry. In a child that only copies the parent's
// pages, unless LLVM has statistics or timers to print.
void RealShutDown(void* self) MLIRD_REAL("_ZN4llvm8InitLLVMD1Ev");
void WrapShutDown(void* self) MLIRD_WRAP("_ZN4llvm8InitLLVMD1Ev");
void WrapShutDown(void* self) {
  if (CurrentWatch().child == nullptr || llvm::AreStatisticsEnabled() ||
      llvm::TimePassesIsEnabled) {
    RealShutDown(self);
  }
}

// The destructor of MLIRContext, which frees every op name, type and attribute, and joins the
// threads. Some flags have it write a file, and with --split-input-file there is more to do after
// it, so only a job without flags goes without it.
void RealDestroyContext(void* self) MLIRD_REAL("_ZN4mlir11MLIRContextD1Ev");
void WrapDestroyContext(void* self) MLIRD_WRAP("_ZN4mlir11MLIRContextD1Ev");
void WrapDestroyContext(void* self) {
  if (finished_module == nullptr) RealDestroyContext(self);
}

// Operation::erase, with which the driver frees every op after printing it.
void RealErase(mlir::Operation* op) MLIRD_REAL("_ZN4mlir9Operation5eraseEv");
void WrapErase(mlir::Operation* op) MLIRD_WRAP("_ZN4mlir9Operation5eraseEv");
void WrapErase(mlir::Operation* op) {
  if (op != finished_module) RealErase(op);
}

}  // namespace mlird

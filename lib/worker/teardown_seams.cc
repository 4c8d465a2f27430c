// What a child leaves undone, since its process is about to end.

#include "lib/base/seam.h"
#include "lib/probe/probe.h"
#include "lib/zygote/child.h"
#include "llvm/ADT/Statistic.h"
#include "llvm/Pass.h"

namespace mlird {
namespace {

// What the pipeline of a job without flags ran on, once it has finished.
const mlir::Operation* finished_module = nullptr;

class PlainJobProbe : public Probe {
  llvm::LogicalResult PipelineFinished(mlir::PassManager& /*manager*/, mlir::Operation* op,
                                       bool outermost, llvm::LogicalResult result) override {
    if (outermost) finished_module = op;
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

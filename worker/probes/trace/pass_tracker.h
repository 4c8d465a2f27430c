// Gives each run of a pass a position that does not depend on threads or addresses.
//
// What is running forms a tree of frames: a pass manager's run, the adaptors that take it to nested
// ops, passes, and what those start in turn. A frame's position is its parent's and three numbers.
// Children that can run side by side share the first, and are ordered by their op's place in the IR
// and then by their turn on that op. Any other child has a first number of its own.

#ifndef MLIRD_WORKER_PROBES_TRACE_PASS_TRACKER_H_
#define MLIRD_WORKER_PROBES_TRACE_PASS_TRACKER_H_

#include <any>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "llvm/ADT/DenseMap.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/probes/same_module.h"
#include "worker/probes/trace/pipeline_outline.h"
#include "worker/runtime/child.h"

namespace mlir {
class Pass;
}  // namespace mlir

namespace mlird {

class PassFrame {
 public:
  enum class Kind { kRun, kAdaptor, kPass };

  Kind kind = Kind::kRun;
  mlir::Operation* op = nullptr;
  // Null for kRun, and for an op of a transform script, which counts as a kPass.
  mlir::Pass* pass = nullptr;
  mlir::Operation* transform = nullptr;
  std::vector<uint32_t> position;
  // See TraceStep.
  uint32_t pipeline_index = 0;
  // The innermost pass that this runs in, or null.
  PassFrame* starter = nullptr;
  // Whether it is under a manager that a pass made, or in a transform script. Stock instrumentation
  // sees neither.
  bool in_inner_manager = false;
  // Whether nothing has touched `op` since the last pass on this thread ended.
  bool follows_pass = false;
  // For an outermost run: whether an earlier manager has run on its op, whose pipeline it
  // continues.
  bool continues = false;

  // For the tracker's subclass.
  std::any notes;

 private:
  friend class PassTracker;

  // How far the children have come on one op.
  struct Progress {
    size_t next_item = 0;
    bool after_pass = false;
  };

  mlir::PassManager* manager_ = nullptr;
  PassFrame* outer_on_op_ = nullptr;
  PassFrame* outer_on_thread_ = nullptr;
  // The parts of the job's pipeline that the children come from.
  std::span<const OutlineItem> nests_;
  uint32_t epoch_ = 0;
  llvm::DenseMap<mlir::Operation*, uint32_t> ordinals_;
  // By ordinal.
  llvm::DenseMap<uint64_t, uint32_t> turns_;
  llvm::DenseMap<mlir::Operation*, Progress> progress_;
};

// The base of the probes that follow passes. A job has at most one. Thread-safe. Runs in a child.
class PassTracker : public Probe, public OpObserver {
 public:
  PassTracker() { CurrentWatch().op_observer = this; }

  void Instrument(mlir::PassManager& manager) final;
  void PipelineStarting(mlir::PassManager& manager, mlir::Operation* op, bool outermost) final;
  void PipelineFinished(mlir::PassManager& manager, mlir::Operation* op, bool outermost,
                        llvm::LogicalResult result) final;
  void OpDestroying(mlir::Operation* op) override;

 protected:
  // Around each outermost run: one for each part of the input, and any that continue it.
  virtual void RunStarting(PassFrame& /*run*/) {}
  virtual void RunFinished(PassFrame& /*run*/, bool /*succeeded*/) {}
  // On the thread that runs the pass.
  virtual void PassStarting(PassFrame& /*frame*/) {}
  virtual void PassFinished(PassFrame& /*frame*/, bool /*succeeded*/) {}

  // For a subclass that follows transform scripts: opens a frame for `transform` on the op of the
  // thread's pass, and calls PassStarting(). Then calls PassFinished(), and closes it.
  void OpenTransform(mlir::Operation* transform);
  void CloseTransform(bool succeeded);

  // The innermost frame that this thread opened, or null.
  static PassFrame* FrameOfThread();
  // The pass that this thread works for, which may have handed it the work. Null between passes.
  PassFrame* CurrentPass();

  // For a frame's op or one that holds it. The same on every run of the job.
  uint64_t IdOf(mlir::Operation* op);
  // Counts a dump of `op` as --mlir-print-ir-tree-dir does, and returns its file's counters.
  std::vector<uint32_t> CountDump(mlir::Operation* op);

  // The running manager's pipeline. Empty until its first pass starts.
  const std::vector<OutlineItem>& outline() const { return outline_; }
  // How many passes that has, with those that it continues.
  uint32_t passes() const { return passes_; }

 private:
  class Instrumentation;

  struct KnownOp {
    uint64_t id = 0;
    std::optional<uint32_t> dump_counter;
  };

  PassFrame& Open(mlir::Operation* op, mlir::Pass* pass, mlir::PassManager* manager,
                  mlir::Operation* transform = nullptr);
  PassFrame* FindOpen(mlir::Operation* op, const mlir::Pass* pass);
  void Close(PassFrame& frame);

  // These need the lock.
  PassFrame* FindParent(const PassFrame& frame) const;
  void Place(PassFrame& frame, PassFrame& parent);
  void FindInPipeline(PassFrame& frame, PassFrame& parent);
  void Identify(const PassFrame& frame, const PassFrame* parent);

  std::mutex mutex_;
  uint32_t parts_ = 0;
  SameModule same_module_;
  // Where a run that continues the last one starts counting.
  uint32_t passes_ = 0;
  uint32_t last_epoch_ = 0;
  PassFrame* root_ = nullptr;
  std::vector<OutlineItem> outline_;
  llvm::DenseMap<PassFrame*, std::unique_ptr<PassFrame>> frames_;
  llvm::DenseMap<mlir::Operation*, PassFrame*> innermost_;
  llvm::DenseMap<mlir::Operation*, KnownOp> known_;
};

// The pass as a pipeline spells it, with its options. For an adaptor, its nested pipelines.
std::string PassText(mlir::Pass& pass);

// The pass's name in a pipeline, or its class if it has none.
std::string PassName(const mlir::Pass& pass);

// Never empty.
llvm::StringRef PatternName(const mlir::Pattern& pattern);

}  // namespace mlird

#endif  // MLIRD_WORKER_PROBES_TRACE_PASS_TRACKER_H_

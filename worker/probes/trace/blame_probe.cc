// The probe behind TraceService.Blame. It watches ops being constructed and destroyed, so it also
// sees what a pass does without a rewriter. Each pass reports when it ends, and the server adds up.

#include <map>

#include "lib/wire/fields.h"
#include "llvm/Support/SaveAndRestore.h"
#include "mlir/IR/PatternMatch.h"
#include "mlird/v1/trace_service.pb.h"
#include "worker/probes/diagnostics.h"
#include "worker/probes/trace/pass_tracker.h"

namespace mlird {
namespace {

using llvm::LogicalResult;
using mlir::Operation;

thread_local const mlir::Pattern* running_pattern = nullptr;

std::string RunningPatternName() {
  return running_pattern == nullptr ? "" : ValidUtf8(PatternName(*running_pattern));
}

// How many ops there were at each location.
using Tally = llvm::DenseMap<mlir::Location, uint64_t>;

void Report(const Tally& tally, v1::BlamedOps& ops) {
  for (const auto& [location, count] : tally) {
    ops.set_count(ops.count() + count);
    if (const std::optional<v1::Location> place = FileLocation(location)) {
      v1::BlamedLocation& entry = *ops.add_locations();
      *entry.mutable_location() = *place;
      entry.set_count(count);
    }
  }
}

// What is kept of a pass while it runs.
struct Notes {
  struct Work {
    Tally created, removed, temporary;
  };
  std::map<std::string, Work> by_pattern;
  // The ops that it created and that still exist, with their patterns.
  llvm::DenseMap<Operation*, std::string> born;
};

Notes& NotesOf(PassFrame& frame) { return *std::any_cast<Notes>(&frame.notes); }

class BlameProbe : public PassTracker {
 public:
  BlameProbe(Child& child, const v1::BlameOptions& options)
      : child_(child), name_(options.op_name()) {}

  bool WatchesPatterns() const override { return true; }

  LogicalResult MatchAndRewrite(
      const PatternCall& call,
      llvm::function_ref<LogicalResult(const PatternCall&)> next) override {
    llvm::SaveAndRestore outer(running_pattern);
    const auto can_apply = [&](const mlir::Pattern& pattern) {
      if (call.can_apply && !call.can_apply(pattern)) return false;
      running_pattern = &pattern;
      return true;
    };
    // Here a conversion goes on to the ops that the pattern made.
    const auto on_success = [&](const mlir::Pattern& pattern) {
      running_pattern = outer.get();
      return call.on_success ? call.on_success(pattern) : llvm::success();
    };
    return next({call.applicator, call.op, call.rewriter, can_apply, call.on_failure, on_success});
  }

  void OpCreated(Operation* op) override {
    PassFrame* frame = IsWatched(op) ? CurrentPass() : nullptr;
    if (frame == nullptr) return;
    const std::lock_guard lock(mutex_);
    NotesOf(*frame).born[op] = RunningPatternName();
  }

  void OpConverted(Operation* op, Operation* /*replacement*/) override {
    op->walk([&](Operation* nested) {
      if (!IsWatched(nested)) return;
      const std::lock_guard lock(mutex_);
      converted_by_[nested] = RunningPatternName();
    });
  }

  void OpDestroying(Operation* op) override {
    PassTracker::OpDestroying(op);
    if (!IsWatched(op)) return;
    PassFrame* frame = CurrentPass();
    const std::lock_guard lock(mutex_);
    const auto converted = converted_by_.find(op);
    const std::string remover =
        converted == converted_by_.end() ? std::string(RunningPatternName()) : converted->second;
    converted_by_.erase(op);
    if (frame == nullptr) return;
    for (PassFrame* maker = frame; maker != nullptr; maker = maker->starter) {
      Notes& notes = NotesOf(*maker);
      const auto born = notes.born.find(op);
      if (born == notes.born.end()) continue;
      Notes::Work& work = notes.by_pattern[born->second];
      notes.born.erase(born);
      ++(maker == frame ? work.temporary : work.created)[op->getLoc()];
      if (maker == frame) return;
    }
    ++NotesOf(*frame).by_pattern[remover].removed[op->getLoc()];
  }

 private:
  bool IsWatched(Operation* op) const { return op->getName().getStringRef() == name_; }

  uint64_t CountIn(Operation* root) const {
    uint64_t count = 0;
    root->walk([&](Operation* op) { count += IsWatched(op) ? 1 : 0; });
    return count;
  }

  void RunStarting(PassFrame& run) override {
    if (run.continues) return;
    reported_output_ = 0;
    v1::BlameResponse response;
    response.set_input_count(CountIn(run.op));
    child_.ReportExtension(response);
  }

  void RunFinished(PassFrame& run, bool /*succeeded*/) override {
    v1::BlameResponse response;
    // The server adds these up, so a later run on the module sends its difference, which may wrap.
    const uint64_t count = CountIn(run.op);
    response.set_output_count(count - std::exchange(reported_output_, count));
    child_.ReportExtension(response);
  }

  void PassStarting(PassFrame& frame) override { frame.notes.emplace<Notes>(); }

  void PassFinished(PassFrame& frame, bool /*succeeded*/) override {
    const std::lock_guard lock(mutex_);
    Notes& notes = NotesOf(frame);
    for (const auto& [op, pattern] : notes.born) ++notes.by_pattern[pattern].created[op->getLoc()];
    notes.born.clear();
    v1::BlameResponse response;
    for (const auto& [pattern, work] : notes.by_pattern) {
      v1::BlameEntry& entry = *response.add_entries();
      entry.set_pipeline_index(frame.pipeline_index);
      entry.set_pass_name(PassName(*frame.pass));
      if (frame.starter != nullptr) entry.set_started_by(PassName(*frame.starter->pass));
      entry.set_pattern(pattern);
      Report(work.created, *entry.mutable_created());
      Report(work.removed, *entry.mutable_removed());
      Report(work.temporary, *entry.mutable_temporary());
    }
    if (!response.entries().empty()) child_.ReportExtension(response);
  }

  Child& child_;
  const std::string name_;
  uint64_t reported_output_ = 0;
  std::mutex mutex_;
  // The pattern to blame when the conversion destroys the op.
  llvm::DenseMap<Operation*, std::string> converted_by_;
};

}  // namespace

std::unique_ptr<Probe> CreateBlameProbe(Child& child) {
  return CreateIfAskedFor<BlameProbe, v1::BlameOptions>(child);
}

}  // namespace mlird

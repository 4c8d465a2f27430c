#ifndef MLIRD_WORKER_PROBES_WHY_MATCH_LOG_H_
#define MLIRD_WORKER_PROBES_WHY_MATCH_LOG_H_

#include <map>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "worker/mlir_abi/hooks.h"
#include "worker/mlir_abi/rewrite_observer.h"
#include "worker/probes/why/finding.h"

namespace mlir {
class Pass;
}  // namespace mlir

namespace mlird {

// Remembers the patterns that failed on each op, and the ops that failed a conversion. A child has
// one at most. Thread-safe.
class MatchLog : public RewriteObserver {
 public:
  // With `op_name` it keeps all that is tried on such ops, and otherwise what looks like a lowering
  // that failed. With `go_on`, a conversion takes an op that would fail it for converted.
  MatchLog(std::string op_name, bool go_on);

  // Around each pass, on its thread. LeavePass() returns whether that thread is in no other pass.
  void EnterPass(mlir::Pass& pass, mlir::Operation* op);
  static bool LeavePass();

  // Each calls its last argument once.
  llvm::LogicalResult Convert(const ConversionCall& call,
                              llvm::function_ref<llvm::LogicalResult()> run) override;
  void Walk(llvm::function_ref<void()> run) override;
  llvm::LogicalResult Match(const PatternCall& call,
                            llvm::function_ref<llvm::LogicalResult(const PatternCall&)> next);

  void NoteConversionReason(mlir::Location location, Reason reason) override;

  VisitHistory HistoryOf(mlir::Operation* op);
  bool HasVisitsOf(llvm::StringRef pass_name);

  // The ops that failed a conversion, in the order in which one thread would have met them.
  std::vector<Finding> Blockers();
  size_t CountBlockers();

  // Call it before the next module.
  void Clear();

 private:
  // A place in the order in which one thread would run the passes.
  using Moment = std::vector<uint32_t>;
  struct RunningPass {
    std::string name;
    Moment moment;
  };
  struct DriverRun;
  class Offer;

  RunningPass CurrentPass();
  const Visit* Record(uint64_t identity, Visit&& visit);
  void AddBlocker(mlir::Operation* op, const Visit* visit);
  void BlameFailure(const DriverRun& run);

  static thread_local std::vector<RunningPass> passes_;
  static thread_local DriverRun* driver_run_;
  static thread_local Offer* offer_;

  const std::string op_name_;
  const bool go_on_;

  std::mutex mutex_;
  llvm::DenseMap<mlir::Operation*, Moment> clocks_;
  // For the threads that a pass starts itself.
  RunningPass last_top_pass_;
  // Most ops of a name fail alike, so equal visits are kept once.
  std::unordered_map<std::string, Visit> visits_;
  std::unordered_map<uint64_t, VisitHistory> histories_;
  std::multimap<Moment, Finding> blockers_;
  // By identity, the pass that an op first failed.
  std::unordered_map<uint64_t, Moment> first_blocked_;
};

}  // namespace mlird

#endif  // MLIRD_WORKER_PROBES_WHY_MATCH_LOG_H_

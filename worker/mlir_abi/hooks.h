// Probes watch the stock driver at work in a child, through the seams in seams.cc. A probe
// registers itself in its own file, so adding one changes no other.

#ifndef MLIRD_WORKER_PROBES_PROBE_H_
#define MLIRD_WORKER_PROBES_PROBE_H_

#include <memory>
#include <vector>

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/LogicalResult.h"

namespace llvm {
class MemoryBuffer;
}  // namespace llvm

namespace mlir {
class Diagnostic;
class Operation;
class PassManager;
class Pattern;
class PatternApplicator;
class PatternRewriter;
}  // namespace mlir

namespace mlird {

class Child;

namespace v1 {
class Diagnostic;
}  // namespace v1

// Calls that can nest in one another, and in a pass.
enum class Activity { kParse, kVerify, kTranslate };

// The arguments of one PatternApplicator::matchAndRewrite. The callbacks may be null.
struct PatternCall {
  mlir::PatternApplicator& applicator;
  mlir::Operation* op;
  mlir::PatternRewriter& rewriter;
  llvm::function_ref<bool(const mlir::Pattern&)> can_apply;
  llvm::function_ref<void(const mlir::Pattern&)> on_failure;
  llvm::function_ref<llvm::LogicalResult(const mlir::Pattern&)> on_success;
};

// Every hook can be called on any of MLIR's threads, and on several at once.
class Probe {
 public:
  virtual ~Probe() = default;

  // The driver's input comes first. Files such as a transform library follow.
  virtual void FileOpened(const llvm::MemoryBuffer& /*file*/) {}

  // `op` is null for kParse.
  virtual void ActivityStarting(Activity /*activity*/, mlir::Operation* /*op*/) {}
  virtual void ActivityFinished(Activity /*activity*/, bool /*succeeded*/) {}

  // True if the verifier need not run here, and its caller is to go on as if it had succeeded.
  virtual bool TakesOverVerifying(mlir::Operation* /*op*/, bool /*recursively*/,
                                  llvm::function_ref<llvm::LogicalResult()> /*verify*/) {
    return false;
  }

  // Once for each manager, before its first run: the place to add instrumentation.
  virtual void Instrument(mlir::PassManager& /*manager*/) {}

  // Around each run. `outermost` is false where a pass runs a manager of its own. With
  // --split-input-file, there is an outermost run for each part.
  virtual void PipelineStarting(mlir::PassManager& /*manager*/, mlir::Operation* /*op*/,
                                bool /*outermost*/) {}
  // Returns what the driver, or the next probe, takes for the result.
  virtual llvm::LogicalResult PipelineFinished(mlir::PassManager& /*manager*/,
                                               mlir::Operation* /*op*/, bool /*outermost*/,
                                               llvm::LogicalResult result) {
    return result;
  }

  // Calls `next` exactly once, and may give it other callbacks. This one is hot, so it is called
  // only for a probe that says it watches patterns.
  virtual bool WatchesPatterns() const { return false; }
  virtual llvm::LogicalResult MatchAndRewrite(
      const PatternCall& call, llvm::function_ref<llvm::LogicalResult(const PatternCall&)> next) {
    return next(call);
  }

  // A diagnostic is about to be reported as `structured`. Not called for a job with
  // `streams.stock`, nor under --verify-diagnostics.
  virtual void Diagnosed(const mlir::Diagnostic& /*diagnostic*/, v1::Diagnostic& /*structured*/) {}

  // The driver has returned, and its MLIRContext is gone.
  virtual void DriverReturned(int /*exit_code*/) {}
};

// Define one at namespace scope. `create` runs in each child, and returns null where the job has no
// use for the probe. Hooks are called in rising `order`.
struct ProbeRegistration {
  using Factory = std::unique_ptr<Probe> (*)(Child& child);
  ProbeRegistration(int order, Factory create);
};

// The job that this process runs, and its probes.
struct Watch {
  Child* child = nullptr;
  std::vector<std::unique_ptr<Probe>> probes;
  std::vector<Probe*> pattern_watchers;
};

// Call it once, before the driver. Until then the watch is empty, and the seams change nothing.
void StartWatch(Child& child);
const Watch& CurrentWatch();

}  // namespace mlird

#endif  // MLIRD_WORKER_PROBES_PROBE_H_

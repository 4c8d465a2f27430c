// The pipeline check. Making an MLIRContext takes as long as a small job's passes do, so the check
// has two halves: MakePlan() needs no context, and placement.h can use the job's own.
// Runs in a child. Not thread-safe.

#ifndef MLIRD_WORKER_CHECK_PLAN_H_
#define MLIRD_WORKER_CHECK_PLAN_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lib/pipeline/syntax.h"

namespace mlir {
class OpPassManager;
}  // namespace mlir

namespace mlird::check {

// A pipeline's element, with what its name stands for.
struct Step {
  static Step Nest(std::string anchor, size_t offset, std::vector<Step> children);

  std::string Print() const;
  bool IsOnlyForModules() const;

  std::string name;
  size_t offset = 0;
  bool is_nest = false;
  std::vector<Step> children;

  std::vector<PipelineOption> options;
  // One pass, or those of a registered pipeline. Null for a nest, and for a name that is unknown.
  std::shared_ptr<mlir::OpPassManager> passes;
  // The pipelines in its options, as nests. One with no name runs on the same op as this pass.
  std::vector<Step> inner;
};

// Bounded: past kMaxPipelineProblems of a level, one more says so and the rest are dropped.
class Problems {
 public:
  using Level = PipelineProblem::Level;

  void Add(PipelineProblem problem);
  void Error(size_t offset, std::string message, bool corrected);
  void Warn(size_t offset, std::string message);

  bool has_errors() const { return errors_ > 0; }
  // Then it is no use to look for corrections, which takes time.
  bool is_full() const { return errors_ > kMaxPipelineProblems; }
  bool all_corrected() const { return all_corrected_; }
  // Of all that were ever added.
  size_t count() const { return errors_ + others_; }
  size_t error_count() const { return errors_; }

  // Those that were not yet taken, in the order of the text.
  std::vector<PipelineProblem> Take();

 private:
  std::vector<PipelineProblem> list_;
  size_t errors_ = 0;
  size_t others_ = 0;
  bool all_corrected_ = true;
};

// Checks the syntax, the passes' names and their options, and returns the outermost nest, with the
// corrections in it. `implicit_module` says whether the input's root will be a builtin.module.
Step MakePlan(std::string_view text, bool implicit_module, Problems& problems);

// The same for one pass.
Step ResolvePass(PipelineElement pass, Problems& problems);

}  // namespace mlird::check

#endif  // MLIRD_WORKER_CHECK_PLAN_H_

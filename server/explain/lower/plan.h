// A pipeline under repair, as a flat list of passes, and the edits that made it of the user's.

#ifndef MLIRD_SERVER_EXPLAIN_LOWER_PLAN_H_
#define MLIRD_SERVER_EXPLAIN_LOWER_PLAN_H_

#include <optional>
#include <string>
#include <vector>

#include "lib/pipeline/syntax.h"
#include "mlird/v1/why_service.pb.h"
#include "server/explain/lower/rules.h"

namespace mlird {

struct PlannedPass {
  // The pass itself, with its options.
  std::string Text() const { return PrintPipeline(pass); }
  // With its nests, as it stands within builtin.module(...).
  std::string Nested() const;
  // For a trial.
  TrialStep Step() const;

  // Outermost first, without the root.
  std::vector<std::string> anchors;
  // An any(...) nest stays whole, since its passes together decide where it runs.
  PipelineElement pass;

  // Its place in the user's pipeline. Unset if it was inserted.
  std::optional<size_t> origin;
  // The options that were set for it.
  std::string new_options;
  // Where two passes change places, this is the one that counts as moved.
  bool was_picked_up = false;
};

using Plan = std::vector<PlannedPass>;

// `passes` stand within builtin.module(...), and are well formed.
Plan InsertedPasses(const std::string& passes);
// `pipeline` is in mlir-opt's form.
Plan UsersPasses(const std::string& pipeline);

// In mlir-opt's form. Neighbours with the same anchors share their nest.
std::string PrintPlan(const Plan& plan);

// For each pass, whether it is among the fewest that have to be moved to give this order.
std::vector<bool> MovedPasses(const Plan& plan);
size_t CountEdits(const Plan& plan);

// What is known of a plan that works, for the reasons.
struct Evidence {
  // Before each pass, and after the last.
  std::vector<const Census*> censuses;
  // The origin of the pass that failed in the user's own order, and its error.
  std::optional<size_t> failed;
  std::string error;
};

std::vector<v1::PipelineEdit> DescribeEdits(const Plan& plan, const Evidence& evidence,
                                            const LoweringRules& rules);

}  // namespace mlird

#endif  // MLIRD_SERVER_EXPLAIN_LOWER_PLAN_H_

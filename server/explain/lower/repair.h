// The search for the fewest edits after which a pipeline's result translates to LLVM IR.
//
// Each edited plan is run with the rules behind it. The passes that the rules still add count as
// edits too, so most trials give a repair, and the search goes on from the cheapest.

#ifndef MLIRD_SERVER_EXPLAIN_LOWER_REPAIR_H_
#define MLIRD_SERVER_EXPLAIN_LOWER_REPAIR_H_

#include "server/explain/lower/guide.h"
#include "server/explain/lower/plan.h"

namespace mlird {

struct Repaired {
  Plan plan;
  std::vector<v1::PipelineEdit> edits;
  State* end = nullptr;
};

// Without `may_move`, passes and options are only added.
std::optional<Repaired> Repair(Guide& guide, State& input, const Plan& plan, bool may_move);

}  // namespace mlird

#endif  // MLIRD_SERVER_EXPLAIN_LOWER_REPAIR_H_

// The search for passes that take a module to LLVM IR, in anybody's dialects.
//
// It follows the rules. Where they leave ops, it goes back to the module in which those first
// stood, tries the compiler's passes there until one removes such an op, and follows the rules
// again. Of the modules so reached, it goes on from the one with the fewest of the oldest ops.

#ifndef MLIRD_SERVER_EXPLAIN_LOWER_SEARCH_H_
#define MLIRD_SERVER_EXPLAIN_LOWER_SEARCH_H_

#include "server/explain/lower/guide.h"

namespace mlird {

struct Route {
  // A module that translates, or else the one that came closest.
  State* end = nullptr;
  bool has_arrived = false;
  // If it has not: passes that should have taken `end` further, and failed. May be empty.
  std::string failing_passes;
  // If it has: the passes on the way that no rule gave, as rules.
  std::vector<TrialStep> learned;
};

Route FindRoute(Guide& guide, State& start);

}  // namespace mlird

#endif  // MLIRD_SERVER_EXPLAIN_LOWER_SEARCH_H_

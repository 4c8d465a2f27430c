// The single edits that may mend a plan, the most promising first. Nothing is run here.

#ifndef MLIRD_SERVER_EXPLAIN_LOWER_PROPOSALS_H_
#define MLIRD_SERVER_EXPLAIN_LOWER_PROPOSALS_H_

#include "server/explain/lower/guesses.h"
#include "server/explain/lower/plan.h"

namespace mlird {

// How a plan went wrong.
struct Symptoms {
  // Before each pass and after the last, or up to the one before a pass that failed.
  std::vector<const Census*> censuses;
  // Of the last census.
  Kinds blockers;
  std::vector<Guess> guesses;
};

struct Proposal {
  // From better to worse.
  enum class Promise { kOption, kDirect, kIndirect, kBlind };

  Plan ApplyTo(Plan plan) const;

  Promise promise = Promise::kBlind;
  // It goes before the pass at `place`. Without `inserted`, the pass at `index` goes there, or else
  // gets `options`.
  std::string inserted;
  size_t index = 0;
  size_t place = 0;
  std::string options;
};

std::vector<Proposal> Propose(const Plan& plan, const Symptoms& symptoms,
                              const LoweringRules& rules, bool may_move);

}  // namespace mlird

#endif  // MLIRD_SERVER_EXPLAIN_LOWER_PROPOSALS_H_

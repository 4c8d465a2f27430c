// Follows the rules from a module for as far as they lead. Not thread-safe.

#ifndef MLIRD_SERVER_EXPLAIN_LOWER_GUIDE_H_
#define MLIRD_SERVER_EXPLAIN_LOWER_GUIDE_H_

#include "server/explain/lower/guesses.h"
#include "server/explain/lower/trials.h"

namespace mlird {

class Guide {
 public:
  // `frees` says whether to follow the rules that free buffers.
  Guide(Trials& trials, LoweringRules rules, bool frees)
      : trials_(trials), rules_(std::move(rules)), frees_(frees) {}

  // `first`, and then the rules. `earlier` are the passes that ran before them.
  std::vector<TrialStep> Steps(std::vector<TrialStep> first, std::string earlier = "") const;

  // The legs of `first` come first. The rules are followed again while that changes the module.
  Walk Follow(State& from, std::vector<TrialStep> first = {});

  bool HasArrived(const Walk& walk) { return !walk.has_failed && trials_.Translates(*walk.end); }

  // On each rule that failed on the way to `end`, and was left out.
  std::vector<std::string> Caveats(const State& end) const;

  // Puts `steps` before all the rules.
  void Learn(const std::vector<TrialStep>& steps);

  Trials& trials() { return trials_; }
  const LoweringRules& rules() const { return rules_; }

 private:
  Trials& trials_;
  LoweringRules rules_;
  const bool frees_;
};

// The ops that keep `state` from being translated. Casts count only where nothing else is left,
// since they follow from the rest. Never empty: at worst it holds all ops.
Kinds OpsInTheWay(const State& state);

}  // namespace mlird

#endif  // MLIRD_SERVER_EXPLAIN_LOWER_GUIDE_H_

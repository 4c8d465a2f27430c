// What rules.textproto knows of upstream's passes.

#ifndef MLIRD_SERVER_EXPLAIN_LOWER_RULES_H_
#define MLIRD_SERVER_EXPLAIN_LOWER_RULES_H_

#include "lib/job/census.h"

namespace mlird {

using internal::LoweringRules;
using internal::TrialStep;
using Rule = LoweringRules::Rule;

const LoweringRules& UpstreamRules();

// Whether `passes` are known to change the meaning of a module that has these ops.
bool IsHarmful(const LoweringRules& rules, const std::string& passes, const Census& census);

// Whether a rule names the dialect of this op.
bool IsKnown(const LoweringRules& rules, const Census::Kind& kind);

}  // namespace mlird

#endif  // MLIRD_SERVER_EXPLAIN_LOWER_RULES_H_

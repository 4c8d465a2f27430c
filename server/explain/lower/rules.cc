#include "server/explain/lower/rules.h"

#include <algorithm>
#include <cstdlib>

#include "google/protobuf/text_format.h"

namespace mlird {

const LoweringRules& UpstreamRules() {
  static const LoweringRules& rules = *[] {
    auto* parsed = new LoweringRules;
    const char* const text =
#include "embedded/rules.textproto.inc"
        ;
    if (!google::protobuf::TextFormat::ParseFromString(text, parsed)) std::abort();
    return parsed;
  }();
  return rules;
}

bool IsHarmful(const LoweringRules& rules, const std::string& passes, const Census& census) {
  return std::ranges::any_of(rules.harms(), [&](const TrialStep& harm) {
    return harm.passes() == passes && Applies(harm, census);
  });
}

bool IsKnown(const LoweringRules& rules, const Census::Kind& kind) {
  const std::string dialect = kind.name().substr(0, kind.name().find('.') + 1);
  return std::ranges::any_of(rules.rules(), [&](const Rule& rule) {
    return std::ranges::any_of(rule.step().when(), [&](const std::string& pattern) {
      return pattern.starts_with(dialect);
    });
  });
}

}  // namespace mlird

#include "lib/job/census.h"

#include <fnmatch.h>

#include <algorithm>

namespace mlird {

bool Matches(const Census::Kind& kind, const Patterns& patterns) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    const size_t colon = pattern.find(':');
    if (fnmatch(pattern.substr(0, colon).c_str(), kind.name().c_str(), 0) != 0) return false;
    if (colon == std::string::npos) return true;
    const std::string part = pattern.substr(colon + 1);
    if (part == "foreign") return kind.is_foreign();
    return std::ranges::any_of(kind.types(), [&](const std::string& type) {
      return fnmatch(part.c_str(), type.c_str(), 0) == 0;
    });
  });
}

bool Matches(const Census& census, const Patterns& patterns) {
  return std::ranges::any_of(census.kinds(),
                             [&](const Census::Kind& kind) { return Matches(kind, patterns); });
}

bool Applies(const internal::TrialStep& step, const Census& census) {
  return (step.when().empty() || Matches(census, step.when())) && !Matches(census, step.unless());
}

const Census::Kind* FindKind(const Census& census, std::string_view name) {
  const auto kind = std::ranges::find(census.kinds(), name, &Census::Kind::name);
  return kind == census.kinds().end() ? nullptr : &*kind;
}

uint64_t CountOf(const Census& census, std::string_view name) {
  const Census::Kind* kind = FindKind(census, name);
  return kind == nullptr ? 0 : kind->count();
}

bool HasForeignOps(const Census& census) {
  return std::ranges::any_of(census.kinds(), &Census::Kind::is_foreign);
}

bool HasTensors(const Census::Kind& kind) {
  return std::ranges::any_of(kind.types(),
                             [](const std::string& type) { return type.ends_with("tensor"); });
}

}  // namespace mlird

#include "server/explain/lower/guide.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace mlird {
namespace {

// A late rule can make ops that an early one is for.
constexpr int kMaxRounds = 3;

std::string PassesBefore(const State& end) {
  std::string passes;
  for (const State* state = &end; state != nullptr; state = state->parent) {
    absl::StrAppend(&passes, state->passes, ",");
  }
  return passes;
}

}  // namespace

std::vector<TrialStep> Guide::Steps(std::vector<TrialStep> first, std::string earlier) const {
  for (const TrialStep& step : first) absl::StrAppend(&earlier, step.passes(), ",");
  for (const Rule& rule : rules_.rules()) {
    const bool is_done = rule.once() && absl::StrContains(earlier, rule.step().passes());
    if (!is_done && !rule.spare() && (frees_ || !rule.frees())) first.push_back(rule.step());
  }
  return first;
}

Walk Guide::Follow(State& from, std::vector<TrialStep> first) {
  const std::vector<TrialStep> steps = Steps(std::move(first), PassesBefore(from));
  Walk walk = trials_.Follow(from, steps);
  for (int round = 1; round < kMaxRounds && !walk.has_failed && !HasArrived(walk); ++round) {
    Walk more = trials_.Follow(*walk.end, Steps({}, PassesBefore(*walk.end)));
    const auto removes = [&](const Census::Kind* kind) {
      return Removes(kind->name(), walk.end->census, more.end->census);
    };
    if (more.has_failed || std::ranges::none_of(OpsInTheWay(*walk.end), removes)) break;
    for (Walk::Leg& leg : more.legs) leg.step += round * steps.size();
    walk.legs.insert(walk.legs.end(), more.legs.begin(), more.legs.end());
    walk.end = more.end;
  }
  return walk;
}

std::vector<std::string> Guide::Caveats(const State& end) const {
  std::vector<std::string> caveats;
  for (const Rule& rule : rules_.rules()) {
    const TrialStep& step = rule.step();
    for (const State* at = &end; at != nullptr && !step.if_it_fails().empty(); at = at->parent) {
      const auto link = at->links.find(step.passes());
      if (link != at->links.end() && link->second.to == nullptr && Applies(step, at->census)) {
        caveats.push_back(absl::StrCat(step.if_it_fails(), ", since ", step.passes(),
                                       " fails: ", link->second.failure.message()));
        break;
      }
      if (at->passes == step.passes() && Applies(step, at->parent->census)) break;
    }
  }
  return caveats;
}

void Guide::Learn(const std::vector<TrialStep>& steps) {
  for (const TrialStep& step : steps) *rules_.add_rules()->mutable_step() = step;
  auto& rules = *rules_.mutable_rules();
  std::rotate(rules.pointer_begin(), rules.pointer_end() - std::ssize(steps), rules.pointer_end());
}

Kinds OpsInTheWay(const State& state) {
  Kinds kinds;
  for (const Census::Kind& kind : state.census.kinds()) {
    if (kind.is_foreign() && kind.name() != kCastOp) kinds.push_back(&kind);
  }
  if (!kinds.empty()) return kinds;
  const std::string culprit = state.translation ? state.translation->failure().op() : kCastOp;
  if (const Census::Kind* kind = FindKind(state.census, culprit)) return {kind};
  for (const Census::Kind& kind : state.census.kinds()) kinds.push_back(&kind);
  return kinds;
}

}  // namespace mlird

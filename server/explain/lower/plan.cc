#include "server/explain/lower/plan.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/explain/lower/guesses.h"

namespace mlird {
namespace {

constexpr char kRoot[] = "builtin.module";
constexpr size_t kMaxOpsInReason = 3;

void Flatten(std::vector<PipelineElement> elements, const std::vector<std::string>& anchors,
             Plan& plan) {
  for (PipelineElement& element : elements) {
    if (!element.is_nest || element.name == "any") {
      plan.push_back({.anchors = anchors, .pass = std::move(element)});
      continue;
    }
    std::vector<std::string> inner = anchors;
    inner.push_back(element.name);
    Flatten(std::move(element.children), inner, plan);
  }
}

void Append(const PlannedPass& planned, std::vector<PipelineElement>* list) {
  for (const std::string& anchor : planned.anchors) {
    if (list->empty() || !list->back().is_nest || list->back().name != anchor) {
      list->push_back({.name = anchor, .is_nest = true});
    }
    list = &list->back().children;
  }
  list->push_back(planned.pass);
}

// Such as "'cf.br' and 'cf.cond_br'".
std::string ListOps(std::vector<std::string> names) {
  for (std::string& name : names) name = absl::StrCat("'", name, "'");
  if (names.size() > kMaxOpsInReason + 1) {
    names[kMaxOpsInReason] = absl::StrCat(names.size() - kMaxOpsInReason, " more kinds of op");
    names.resize(kMaxOpsInReason + 1);
  }
  if (names.size() == 1) return names[0];
  return absl::StrCat(absl::StrJoin(names.begin(), names.end() - 1, ", "), " and ", names.back());
}

class Reasons {
 public:
  Reasons(const Plan& plan, const Evidence& evidence, const LoweringRules& rules)
      : plan_(plan), evidence_(evidence), rules_(rules) {}

  std::string ForInsertion(size_t i) const {
    const std::vector<std::string> ops = Lowered(i);
    if (ops.empty()) return "the passes after it need what it does";
    const bool is_for_tensors = std::ranges::all_of(ops, [&](const std::string& op) {
      return HasTensors(*FindKind(*evidence_.censuses[i], op));
    });
    std::string does = absl::StrCat(ops[0] == kCastOp ? "it removes " : "it lowers ", ListOps(ops),
                                    is_for_tensors ? " on tensors" : "");
    const std::optional<size_t> failed = Failed();
    const auto is_named = [&](const std::string& op) {
      return absl::StrContains(evidence_.error, absl::StrCat("'", op, "'"));
    };
    if (failed > i && (CountEdits(plan_) == 1 || std::ranges::any_of(ops, is_named))) {
      return absl::StrCat(does, "; without that, ", Failure(*failed));
    }
    const std::optional<size_t> maker = Maker(ops[0], i);
    const bool makes_all =
        std::ranges::all_of(ops, [&](const std::string& op) { return Maker(op, i) == maker; });
    if (!maker || !makes_all || ops[0] == kCastOp) return does;
    return absl::StrCat(does, ", which ", Name(*maker), " makes");
  }

  std::string ForMove(size_t i) const {
    for (size_t other = 0; other < plan_.size(); ++other) {
      const auto [first, second] = std::minmax(i, other);
      if (!plan_[other].origin || plan_[first].origin <= plan_[second].origin) continue;
      std::vector<std::string> ops = Lowered(second);
      std::erase_if(ops, [&](const std::string& op) { return !Makes(first, op); });
      if (ops.empty()) continue;
      return i == second
                 ? absl::StrCat("it ran before ", Name(first), " had made ", ListOps(ops))
                 : absl::StrCat("it makes ", ListOps(ops), ", and ran after ", Name(second));
    }
    if (const std::optional<size_t> failed = Failed()) {
      const bool is_idle = evidence_.censuses[*failed] == evidence_.censuses[*failed + 1];
      return absl::StrCat("in the old order, ", Failure(*failed),
                          is_idle ? "; it now has nothing to do" : "");
    }
    const std::vector<std::string> ops = Lowered(i);
    return ops.empty() ? "in the old order, the result does not translate"
                       : absl::StrCat("where it stood, it could not lower ", ListOps(ops));
  }

  std::string ForOption(size_t i) const {
    for (const Rule& rule : rules_.rules()) {
      if (rule.step().passes() == absl::StrCat(Name(i), "{", plan_[i].new_options, "}") &&
          !rule.option_reason().empty()) {
        return absl::StrCat("without ", plan_[i].new_options, ", ", rule.option_reason());
      }
    }
    const std::optional<size_t> failed = Failed();
    return absl::StrCat("without ", plan_[i].new_options, ", ",
                        failed ? Failure(*failed) : "the result does not translate");
  }

 private:
  const std::string& Name(size_t i) const { return plan_[i].pass.name; }

  std::optional<size_t> Failed() const {
    if (!evidence_.failed) return std::nullopt;
    return std::ranges::find(plan_, evidence_.failed, &PlannedPass::origin) - plan_.begin();
  }

  std::string Failure(size_t i) const {
    return absl::StrCat(Name(i), " fails", evidence_.error.empty() ? "" : ": ", evidence_.error);
  }

  // The ops that the pass removes, or else those that it leaves fewer of.
  std::vector<std::string> Lowered(size_t i) const {
    const Census& before = *evidence_.censuses[i];
    const Census& after = *evidence_.censuses[i + 1];
    std::vector<std::string> removed;
    std::vector<std::string> thinned;
    for (const Census::Kind& kind : before.kinds()) {
      if (!kind.is_foreign()) continue;
      if (Removes(kind.name(), before, after)) removed.push_back(kind.name());
      if (CountOf(after, kind.name()) < kind.count()) thinned.push_back(kind.name());
    }
    std::vector<std::string>& ops = removed.empty() ? thinned : removed;
    if (ops.size() > 1) std::erase(ops, kCastOp);
    // Those that are gone come before those that only work on other types now.
    std::ranges::sort(ops, {},
                      [&](const std::string& op) { return std::pair(CountOf(after, op) > 0, op); });
    return ops;
  }

  bool Makes(size_t i, const std::string& op) const {
    return CountOf(*evidence_.censuses[i + 1], op) > CountOf(*evidence_.censuses[i], op);
  }

  // The last pass before `end` that made such ops.
  std::optional<size_t> Maker(const std::string& op, size_t end) const {
    while (end-- > 0) {
      if (Makes(end, op)) return end;
    }
    return std::nullopt;
  }

  const Plan& plan_;
  const Evidence& evidence_;
  const LoweringRules& rules_;
};

}  // namespace

std::string PlannedPass::Nested() const {
  std::vector<PipelineElement> elements;
  Append(*this, &elements);
  return PrintPipeline(elements);
}

TrialStep PlannedPass::Step() const {
  const std::string text = Nested();
  // On its own, such a nest would be taken for the root.
  const bool needs_root = text.starts_with("any(") || text.starts_with(kRoot);
  TrialStep step;
  step.set_passes(needs_root ? absl::StrCat(kRoot, "(", text, ")") : text);
  return step;
}

Plan InsertedPasses(const std::string& passes) {
  Plan plan;
  Flatten(ParsePipeline(passes).elements, {}, plan);
  return plan;
}

Plan UsersPasses(const std::string& pipeline) {
  Plan plan;
  for (PipelineElement& root : ParsePipeline(pipeline).elements) {
    Flatten(std::move(root.children), {}, plan);
  }
  for (size_t i = 0; i < plan.size(); ++i) plan[i].origin = i;
  return plan;
}

std::string PrintPlan(const Plan& plan) {
  PipelineElement root = {.name = kRoot, .is_nest = true};
  for (const PlannedPass& planned : plan) Append(planned, &root.children);
  return PrintPipeline(root);
}

// Those that stay are the longest subsequence in their old order.
std::vector<bool> MovedPasses(const Plan& plan) {
  std::vector<bool> moved(plan.size());
  std::vector<size_t> worth(plan.size());
  std::vector<std::optional<size_t>> previous(plan.size());
  std::optional<size_t> last;
  for (size_t i = 0; i < plan.size(); ++i) {
    if (!plan[i].origin) continue;
    moved[i] = true;
    for (size_t j = 0; j < i; ++j) {
      if (!plan[j].origin || plan[j].origin > plan[i].origin || worth[j] <= worth[i]) continue;
      worth[i] = worth[j];
      previous[i] = j;
    }
    worth[i] += plan.size() + (plan[i].was_picked_up ? 0 : 1);
    if (!last || worth[i] > worth[*last]) last = i;
  }
  for (; last; last = previous[*last]) moved[*last] = false;
  return moved;
}

size_t CountEdits(const Plan& plan) {
  return std::ranges::count(MovedPasses(plan), true) +
         std::ranges::count_if(plan, [](const PlannedPass& planned) {
           return !planned.origin || !planned.new_options.empty();
         });
}

std::vector<v1::PipelineEdit> DescribeEdits(const Plan& plan, const Evidence& evidence,
                                            const LoweringRules& rules) {
  const Reasons reasons(plan, evidence, rules);
  const std::vector<bool> moved = MovedPasses(plan);
  std::vector<v1::PipelineEdit> edits;
  for (size_t i = 0; i < plan.size(); ++i) {
    const auto add = [&](v1::PipelineEditKind kind, std::string reason) {
      v1::PipelineEdit& edit = edits.emplace_back();
      edit.set_kind(kind);
      edit.set_pass(plan[i].Text());
      if (i > 0) edit.set_after(plan[i - 1].pass.name);
      edit.set_reason(std::move(reason));
    };
    if (!plan[i].origin) {
      add(v1::PIPELINE_EDIT_KIND_INSERT, reasons.ForInsertion(i));
      continue;
    }
    if (moved[i]) add(v1::PIPELINE_EDIT_KIND_MOVE, reasons.ForMove(i));
    if (!plan[i].new_options.empty()) add(v1::PIPELINE_EDIT_KIND_SET_OPTION, reasons.ForOption(i));
  }
  return edits;
}

}  // namespace mlird

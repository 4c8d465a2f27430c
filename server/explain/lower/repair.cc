#include "server/explain/lower/repair.h"

#include <algorithm>
#include <list>

#include "server/explain/lower/proposals.h"
#include "server/explain/lower/search.h"

namespace mlird {
namespace {

constexpr int kMaxExpansions = 8;
// How many edits of one plan are tried while there is no repair, and at most once there is one.
constexpr uint64_t kMaxProposals = 120;
constexpr uint64_t kMaxProposalsToImprove = 40;
constexpr uint64_t kMinProposalsToImprove = 2;
// A large module gets fewer. Counting ops, not time, keeps the answer the same from run to run.
constexpr uint64_t kOpsToImprove = 200'000;

// A plan, and what came of running it with the rules behind it.
struct Verdict {
  // Lower is better. Any plan that arrives comes before any that does not.
  std::tuple<int, size_t, size_t> Cost() const {
    if (has_arrived) return {0, edits + added.size() + (silences ? 1 : 0), added.size()};
    return {has_failed() ? 2 : 1, distance, edits};
  }
  size_t total() const { return std::get<1>(Cost()); }
  bool has_failed() const { return states.size() <= plan.size(); }

  Plan plan;
  size_t edits = 0;
  // Before each pass and after the last, or up to the one before a pass that failed.
  std::vector<State*> states;
  const State::Link* failure = nullptr;
  Plan added;
  bool has_arrived = false;
  // If it has not: the passes that did not get to run, or the kinds of op that are left.
  size_t distance = 0;
  // The pass that failed for the user now does nothing, which is a poor way to mend it.
  bool silences = false;
};

std::vector<const Census*> CensusesOf(const Verdict& verdict) {
  std::vector<const Census*> censuses;
  censuses.reserve(verdict.states.size());
  for (const State* state : verdict.states) censuses.push_back(&state->census);
  return censuses;
}

Plan PassesOf(const Walk& walk, size_t first_step) {
  Plan plan;
  for (const Walk::Leg& leg : walk.legs) {
    if (leg.step < first_step || !leg.has_changed()) continue;
    std::ranges::move(InsertedPasses(leg.link->spelled), std::back_inserter(plan));
  }
  return plan;
}

class Repairer {
 public:
  Repairer(Guide& guide, State& input, bool may_move)
      : guide_(guide), trials_(guide.trials()), input_(input), may_move_(may_move) {}

  std::optional<Repaired> Run(const Plan& plan) {
    std::optional<Verdict> root = Judge(plan);
    if (root && !root->has_arrived && LearnForeignDialects(*root)) root = Judge(plan);
    if (!root) return std::nullopt;
    if (root->has_failed()) {
      if (root->failure->has_died && !may_move_) return std::nullopt;
      evidence_.failed = root->states.size() - 1;
      evidence_.error = root->failure->failure.message();
    }
    Consider(*root);
    open_.push_back(*root);
    for (int i = 0; i < kMaxExpansions && !open_.empty() && !trials_.IsOver(); ++i) {
      const auto next = std::ranges::min_element(open_, {}, &Verdict::Cost);
      const Verdict verdict = std::move(*next);
      open_.erase(next);
      Expand(verdict);
      if (!best_ && i == 0) InsertWholeLowering(*root);
    }
    if (!best_) return std::nullopt;
    return Finish();
  }

 private:
  // Nothing for a plan with an inserted pass that does no good.
  std::optional<Verdict> Judge(Plan plan, bool follows_rules = true) {
    std::vector<TrialStep> steps;
    for (const PlannedPass& planned : plan) steps.push_back(planned.Step());
    const Walk walk = follows_rules ? guide_.Follow(input_, steps) : trials_.Follow(input_, steps);
    Verdict verdict = {.edits = CountEdits(plan), .states = {&input_}};
    for (size_t i = 0; i < plan.size(); ++i) {
      const Walk::Leg& leg = walk.legs[i];
      if (!plan[i].origin && !MayStay(plan[i], leg)) return std::nullopt;
      if (leg.link->to == nullptr) {
        verdict.failure = leg.link;
        verdict.distance = plan.size() - i;
        break;
      }
      if (!plan[i].origin) plan[i].anchors = InsertedPasses(leg.link->spelled)[0].anchors;
      verdict.silences |=
          plan[i].origin && plan[i].origin == evidence_.failed && !leg.has_changed();
      verdict.states.push_back(leg.link->to);
    }
    if (verdict.silences && !may_move_) return std::nullopt;
    verdict.has_arrived = guide_.HasArrived(walk);
    verdict.added = PassesOf(walk, plan.size());
    if (verdict.failure == nullptr) verdict.distance = OpsInTheWay(*walk.end).size();
    verdict.plan = std::move(plan);
    return verdict;
  }

  // Harm is borne where the rule that avoids it has failed, which gives a caveat.
  bool MayStay(const PlannedPass& inserted, const Walk::Leg& leg) const {
    return leg.has_changed() && (!IsHarmful(guide_.rules(), inserted.Text(), leg.before->census) ||
                                 !guide_.Caveats(*leg.before).empty());
  }

  // The rules do not know how to lower every dialect. The search may find out.
  bool LearnForeignDialects(const Verdict& root) {
    State& end = *root.states.back();
    const auto is_known = [&](const Census::Kind* kind) { return IsKnown(guide_.rules(), *kind); };
    if (std::ranges::all_of(OpsInTheWay(end), is_known) && root.has_failed()) return false;
    Route route = FindRoute(guide_, input_);
    if (!route.has_arrived && !root.has_failed() && &end != &input_) route = FindRoute(guide_, end);
    guide_.Learn(route.learned);
    return !route.learned.empty();
  }

  Symptoms SymptomsOf(const Verdict& verdict) {
    const State& last = *verdict.states.back();
    Symptoms symptoms = {.censuses = CensusesOf(verdict), .blockers = OpsInTheWay(last)};
    if (verdict.has_failed()) {
      const Census::Kind* culprit = FindKind(last.census, verdict.failure->failure.op());
      if (culprit != nullptr) symptoms.blockers = {culprit};
    }
    Words context = DialectWords(last.census);
    context.insert("llvm");
    symptoms.guesses = GuessPasses(trials_.passes(), guide_.rules(), symptoms.blockers, context);
    return symptoms;
  }

  // The worst kind of edit that is still worth a trial, if any is.
  std::optional<Proposal::Promise> Patience(const Verdict& verdict) const {
    using enum Proposal::Promise;
    if (!best_) return kBlind;
    const size_t least = verdict.edits + 1;
    if (least > best_->total() || (least == best_->total() && !best_was_continued_))
      return std::nullopt;
    // A pipeline that stops short of the LLVM dialect is best continued at its end.
    if (verdict.has_arrived && !DialectWords(verdict.states.back()->census).contains("llvm")) {
      return kOption;
    }
    return least == best_->total() ? kDirect : kIndirect;
  }

  uint64_t MaxProposals() const {
    if (!best_) return kMaxProposals;
    uint64_t ops = 1;
    for (const Census::Kind& kind : best_->states.back()->census.kinds()) ops += kind.count();
    return std::clamp(kOpsToImprove / ops, kMinProposalsToImprove, kMaxProposalsToImprove);
  }

  void Expand(const Verdict& verdict) {
    if (!Patience(verdict)) return;
    uint64_t count = 0;
    for (const Proposal& proposal :
         Propose(verdict.plan, SymptomsOf(verdict), guide_.rules(), may_move_)) {
      if (Patience(verdict) < proposal.promise || count >= MaxProposals() || trials_.IsOver())
        return;
      Plan plan = proposal.ApplyTo(verdict.plan);
      if (!tried_.insert(PrintPlan(plan)).second) continue;
      ++count;
      std::optional<Verdict> next = Judge(std::move(plan));
      if (!next || next->Cost() >= verdict.Cost()) continue;
      Consider(*next);
      open_.push_back(*std::move(next));
    }
  }

  // For a pipeline that no few edits mend: the rules lower the module at the last place where they
  // can, and then what the user's later passes do as well is taken out again.
  void InsertWholeLowering(const Verdict& root) {
    for (size_t place = root.states.size(); place-- > 0 && !best_ && !trials_.IsOver();) {
      const Walk walk = guide_.Follow(*root.states[place]);
      if (!guide_.HasArrived(walk)) continue;
      Plan plan = root.plan;
      const Plan passes = PassesOf(walk, 0);
      plan.insert(plan.begin() + static_cast<ptrdiff_t>(place), passes.begin(), passes.end());
      std::optional<Verdict> verdict = Judge(plan);
      if (may_move_ && (!verdict || !verdict->has_arrived)) {
        const size_t end = place + passes.size();
        for (size_t i = place; i < end; ++i) Adopt(plan, i, [&](size_t own) { return own >= end; });
        verdict = Judge(plan);
      }
      if (verdict) Consider(*verdict);
    }
  }

  // Moves one of the user's passes that `is_free` to the place of the same inserted pass.
  static bool Adopt(Plan& plan, size_t inserted, absl::FunctionRef<bool(size_t)> is_free) {
    for (size_t own = 0; own < plan.size() && !plan[inserted].origin; ++own) {
      if (!plan[own].origin || plan[own].pass.name != plan[inserted].pass.name || !is_free(own)) {
        continue;
      }
      plan[inserted] = plan[own];
      plan[inserted].was_picked_up = true;
      plan.erase(plan.begin() + static_cast<ptrdiff_t>(own));
      return true;
    }
    return false;
  }

  void Consider(const Verdict& verdict) {
    if (!verdict.has_arrived || (best_ && verdict.Cost() >= best_cost_)) return;
    Plan plan = verdict.plan;
    plan.insert(plan.end(), verdict.added.begin(), verdict.added.end());
    std::optional<Verdict> whole = Judge(std::move(plan), /*follows_rules=*/false);
    if (!whole || !whole->has_arrived) return;
    best_cost_ = verdict.Cost();
    Tidy(*whole);
    if (best_ && whole->total() > best_->total()) return;
    best_was_continued_ = !verdict.added.empty();
    best_ = std::move(whole);
  }

  // Takes out the inserted passes that are not needed, and moves an idle pass of the user's to
  // where the same one was inserted.
  void Tidy(Verdict& verdict) {
    const auto take_if_it_works = [&](Plan plan) {
      std::optional<Verdict> next = Judge(std::move(plan), /*follows_rules=*/false);
      if (next && next->has_arrived && next->total() <= verdict.total()) verdict = *std::move(next);
    };
    for (size_t i = verdict.plan.size(); i-- > 0 && verdict.edits > 1;) {
      if (verdict.plan[i].origin || IsForMeaning(verdict.plan[i])) continue;
      Plan plan = verdict.plan;
      plan.erase(plan.begin() + static_cast<ptrdiff_t>(i));
      take_if_it_works(std::move(plan));
    }
    for (size_t i = 0; i < verdict.plan.size() && may_move_; ++i) {
      Plan plan = verdict.plan;
      const auto is_idle = [&](size_t own) {
        return verdict.states[own] == verdict.states[own + 1];
      };
      if (Adopt(plan, i, is_idle)) take_if_it_works(std::move(plan));
    }
  }

  // The module would translate without it, and be another program.
  bool IsForMeaning(const PlannedPass& planned) const {
    return std::ranges::any_of(guide_.rules().rules(), [&](const Rule& rule) {
      return (rule.once() || rule.step().follows()) && rule.step().passes() == planned.Text();
    });
  }

  Repaired Finish() {
    evidence_.censuses = CensusesOf(*best_);
    return {.plan = best_->plan,
            .edits = DescribeEdits(best_->plan, evidence_, guide_.rules()),
            .end = best_->states.back()};
  }

  Guide& guide_;
  Trials& trials_;
  State& input_;
  const bool may_move_;
  Evidence evidence_;
  std::list<Verdict> open_;
  std::set<std::string> tried_;

  // It needs no more rules. The other two are of the verdict that it was made from.
  std::optional<Verdict> best_;
  std::tuple<int, size_t, size_t> best_cost_;
  bool best_was_continued_ = false;
};

}  // namespace

std::optional<Repaired> Repair(Guide& guide, State& input, const Plan& plan, bool may_move) {
  return Repairer(guide, input, may_move).Run(plan);
}

}  // namespace mlird

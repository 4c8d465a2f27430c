#include "server/explain/lower/proposals.h"

#include <algorithm>
#include <map>

namespace mlird {
namespace {

using enum Proposal::Promise;

constexpr size_t kMaxGuesses = 6;
// A longer plan gets only the moves that there is a reason for.
constexpr size_t kMaxPassesForBlindMoves = 64;

PipelineElement PassOf(const Rule& rule) { return InsertedPasses(rule.step().passes())[0].pass; }

class Proposer {
 public:
  Proposer(const Plan& plan, const Symptoms& symptoms, const LoweringRules& rules, bool may_move)
      : plan_(plan), symptoms_(symptoms), rules_(rules), may_move_(may_move) {
    for (int i = 0; i < rules.rules_size(); ++i) ranks_[PassOf(rules.rules(i)).name] = i;
  }

  std::vector<Proposal> All() {
    for (int rank = 0; rank < rules_.rules_size(); ++rank) {
      if (!rules_.rules(rank).frees()) ForRule(rules_.rules(rank), rank);
    }
    for (size_t i = 0; i < std::min(kMaxGuesses, symptoms_.guesses.size()); ++i) {
      if (symptoms_.guesses[i].rank == Guess::Rank::kLikely) ForGuess(symptoms_.guesses[i]);
    }
    if (limit_ < plan_.size()) ForFailure();
    if (plan_.size() <= kMaxPassesForBlindMoves) BlindMoves();

    std::vector<Proposal> proposals;
    for (auto& [rank, proposal] : ranked_) proposals.push_back(std::move(proposal));
    return proposals;
  }

 private:
  const Census& Before(size_t place) const { return *symptoms_.censuses[place]; }

  // The place after the last pass that made such ops.
  size_t BirthOf(const Census::Kind& kind) const {
    size_t place = limit_;
    while (place > 0 &&
           CountOf(Before(place), kind.name()) <= CountOf(Before(place - 1), kind.name())) {
      --place;
    }
    return place;
  }

  // From `place` on, before the first pass that the rules have later.
  size_t PlaceByRank(size_t place, int rank) const {
    for (; place < limit_; ++place) {
      const auto other = ranks_.find(plan_[place].pass.name);
      if (other != ranks_.end() && other->second > rank) break;
    }
    return place;
  }

  void Add(Proposal::Promise promise, size_t order, Proposal proposal) {
    proposal.promise = promise;
    ranked_.emplace(std::pair(promise, order), std::move(proposal));
  }

  void Move(Proposal::Promise promise, size_t order, size_t index, size_t place) {
    if (!may_move_ || place == index || place == index + 1) return;
    Add(promise, order, {.index = index, .place = place});
  }

  // The user's own pass is moved, if it has one that may be in the wrong place.
  void Bring(Proposal::Promise promise, size_t order, const std::string& passes,
             const std::string& name, size_t place) {
    for (size_t i = 0; i < plan_.size(); ++i) {
      if (plan_[i].pass.name != name) continue;
      Move(promise, order, i, place);
      if (i < place && place > 0) Move(promise, order + 1, place - 1, i);
    }
    Add(promise, order + 2, {.inserted = passes, .place = place});
  }

  void ForRule(const Rule& rule, int rank) {
    const TrialStep& step = rule.step();
    if (step.when().empty()) return;
    const PipelineElement pass = PassOf(rule);
    for (size_t i = 0; i < std::min(limit_ + 1, plan_.size()); ++i) {
      if (plan_[i].pass.name == pass.name && !pass.options.empty() && Applies(step, Before(i))) {
        SetOption(kOption, i, pass.options[0]);
      }
    }

    std::optional<size_t> birth;
    for (const Census::Kind* kind : symptoms_.blockers) {
      if (Matches(*kind, step.when())) birth = std::max(birth.value_or(0), BirthOf(*kind));
    }
    size_t first = birth.value_or(0);
    while (first <= limit_ && !Applies(step, Before(first))) ++first;
    if (first > limit_) return;
    size_t natural = PlaceByRank(first, rank);
    while (!Applies(step, Before(natural))) --natural;
    Bring(birth ? kDirect : kIndirect, 0, step.passes(), pass.name, natural);
    if (!birth) return;
    Bring(kDirect, 10, step.passes(), pass.name, first);
    for (size_t place = 0; place <= limit_; ++place) {
      if (Applies(step, Before(place))) Add(kBlind, 1, {.inserted = step.passes(), .place = place});
    }
  }

  void ForGuess(const Guess& guess) {
    const Proposal::Promise promise = IsKnown(rules_, *guess.kind) ? kIndirect : kDirect;
    Bring(promise, 20, guess.passes, guess.name, BirthOf(*guess.kind));
    for (size_t i = 0; i < std::min(limit_ + 1, plan_.size()); ++i) {
      if (plan_[i].pass.name != guess.name) continue;
      for (const std::string& option : guess.switches) SetOption(kIndirect, i, {.name = option});
    }
  }

  void SetOption(Proposal::Promise promise, size_t index, const PipelineOption& option) {
    const std::vector<PipelineOption>& has = plan_[index].pass.options;
    if (!plan_[index].new_options.empty() ||
        std::ranges::count(has, option.name, &PipelineOption::name) > 0) {
      return;
    }
    Add(promise, 0, {.index = index, .options = PrintOptions({option})});
  }

  // The nearest changes of place come first.
  void ForFailure() {
    const size_t failed = limit_;
    for (size_t other = 0; other < plan_.size(); ++other) {
      const size_t distance = std::max(other, failed) - std::min(other, failed);
      const Proposal::Promise promise = distance == 1 ? kDirect : kIndirect;
      Move(promise, 2 * distance, other, other > failed ? failed : failed + 1);
      Move(promise, 2 * distance + 1, failed, other > failed ? other + 1 : other);
    }
    const auto guess = std::ranges::find(symptoms_.guesses, plan_[failed].pass.name, &Guess::name);
    if (guess == symptoms_.guesses.end()) return;
    for (const std::string& option : guess->switches)
      SetOption(kIndirect, failed, {.name = option});
  }

  void BlindMoves() {
    for (size_t index = 0; index < std::min(limit_, plan_.size()); ++index) {
      const bool is_idle = &Before(index) == &Before(index + 1);
      for (size_t place = 0; place <= limit_; ++place) {
        const size_t distance = place > index ? place - index - 1 : index - place;
        Move(is_idle && place > index ? kIndirect : kBlind, is_idle ? 10 + distance : distance,
             index, place);
      }
    }
  }

  const Plan& plan_;
  const Symptoms& symptoms_;
  const LoweringRules& rules_;
  const bool may_move_;
  // The index of the pass that failed, or the size of the plan.
  const size_t limit_ = symptoms_.censuses.size() - 1;
  // The last rule for each pass.
  std::map<std::string, int> ranks_;
  std::multimap<std::pair<Proposal::Promise, size_t>, Proposal> ranked_;
};

}  // namespace

Plan Proposal::ApplyTo(Plan plan) const {
  const auto at = [&](size_t i) { return plan.begin() + static_cast<ptrdiff_t>(i); };
  if (!inserted.empty()) {
    const Plan passes =
        inserted.starts_with("builtin.module(")
            ? InsertedPasses(PrintPipeline(ParsePipeline(inserted).elements[0].children))
            : InsertedPasses(inserted);
    plan.insert(at(place), passes.begin(), passes.end());
  } else if (!options.empty()) {
    std::vector<PipelineProblem> none;
    plan[index].pass.options.push_back(ParseOptions(options, 0, none)[0]);
    plan[index].new_options = options;
  } else {
    plan[index].was_picked_up = true;
    if (place > index) {
      std::rotate(at(index), at(index + 1), at(place));
    } else {
      std::rotate(at(place), at(index), at(index + 1));
    }
  }
  return plan;
}

std::vector<Proposal> Propose(const Plan& plan, const Symptoms& symptoms,
                              const LoweringRules& rules, bool may_move) {
  return Proposer(plan, symptoms, rules, may_move).All();
}

}  // namespace mlird

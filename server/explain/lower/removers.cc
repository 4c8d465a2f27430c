#include "server/explain/lower/removers.h"

#include "absl/strings/str_cat.h"
#include "server/explain/lower/guesses.h"
#include "server/explain/lower/plan.h"
#include "server/explain/lower/trials.h"

namespace mlird {
namespace {

constexpr int kMaxKinds = 200;
constexpr size_t kMaxGuessesPerKind = 12;
constexpr int kMaxPassesPerKind = 3;
constexpr char kTidyingPass[] = "canonicalize";

void FindFor(v1::UnconvertedKind& kind, Trials& trials, State& state, const Words& context) {
  const Census::Kind* const ops = FindKind(state.census, kind.name());
  if (ops == nullptr || kind.cause() == v1::UNCONVERTED_CAUSE_UNBOUND_DEBUG_REFERENCE) return;
  const auto removal_by = [&](const std::string& passes) -> const State* {
    const State* const after = trials.Guess(state, passes);
    return after != nullptr && Removes(kind.name(), state.census, after->census) ? after : nullptr;
  };
  // Any greedy pass erases an op that is unused or that folds. For such an op, only a pass that
  // makes something has done more than canonicalize does.
  const bool goes_by_itself = kind.name() != kCastOp && removal_by(kTidyingPass) != nullptr;
  const std::string dialect = kind.name().substr(0, kind.name().find('.'));

  std::vector<Guess> guesses = GuessPasses(trials.passes(), UpstreamRules(), {ops}, context);
  guesses.resize(std::min(guesses.size(), kMaxGuessesPerKind));
  for (const Guess& guess : guesses) {
    if (guess.rank > Guess::Rank::kPossible || kind.removed_by_size() == kMaxPassesPerKind) break;
    const State* const after = removal_by(guess.passes);
    if (after == nullptr || DropsOps(guess, state.census, after->census)) continue;
    const v1::RemovingPass removal = DescribeRemoval(guess.name, state.census, after->census);
    const auto& made = removal.made_dialects();
    // To trade the op for another of its dialect is no step forward, unless the pass says so.
    const bool goes_round = !guess.says_it_lowers && made.size() == 1 && made[0] == dialect;
    if (!goes_round && !(goes_by_itself && made.empty())) *kind.add_removed_by() = removal;
  }
  if (kind.removed_by().empty() && goes_by_itself)
    kind.add_removed_by()->set_pass_name(kTidyingPass);
}

}  // namespace

void FindRemovers(JobRunner& runner, const v1::Job& job, absl::Duration budget,
                  v1::WhyReport& report) {
  Trials trials(runner, job, budget, [] {});
  std::vector<TrialStep> steps;
  for (const PlannedPass& planned : UsersPasses(job.pipeline())) steps.push_back(planned.Step());
  if (State* const input = trials.Start(steps)) {
    State& state = *trials.Follow(*input, steps).end;
    Words context = WordsOf(job.pipeline());
    if (OtherEndIn(UpstreamRules(), context).empty()) context.insert("llvm");
    context.merge(DialectWords(state.census));
    for (int i = 0; i < std::min(kMaxKinds, report.kinds_size()); ++i) {
      FindFor(*report.mutable_kinds(i), trials, state, context);
    }
  }
  if (trials.is_out_of_time()) {
    report.add_caveats(absl::StrCat("The search for other passes reached its limit after ",
                                    trials.count(), " trials, so it may have missed some."));
  }
}

v1::RemovingPass DescribeRemoval(const std::string& pass, const Census& before,
                                 const Census& after) {
  std::set<std::string> dialects;
  for (const Census::Kind& kind : after.kinds()) {
    if (kind.count() > CountOf(before, kind.name())) {
      dialects.insert(kind.name().substr(0, kind.name().find('.')));
    }
  }
  dialects.erase("builtin");
  v1::RemovingPass removal;
  removal.set_pass_name(pass);
  removal.mutable_made_dialects()->Add(dialects.begin(), dialects.end());
  return removal;
}

}  // namespace mlird

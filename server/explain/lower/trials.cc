#include "server/explain/lower/trials.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "lib/base/units.h"
#include "lib/job/validate.h"
#include "lib/wire/fields.h"
#include "mlird/internal/pipeline.pb.h"

namespace mlird {
namespace {

constexpr size_t kMaxKeptBytes = 256 * kMiB;
// A guess that takes this long, and this many times as long as any trial that succeeded, hangs.
constexpr absl::Duration kLeastPatience = absl::Seconds(3);
constexpr int kSlowdown = 5;
constexpr char kNoPasses[] = "any()";

// As a child decides it.
bool Runs(const TrialStep& step, const State& state, bool has_changed) {
  return (has_changed || !step.follows()) && Applies(step, state.census);
}

}  // namespace

std::vector<State*> State::PathFrom(const State* start) {
  std::vector<State*> path;
  for (State* state = this; state != start; state = state->parent) path.push_back(state);
  std::ranges::reverse(path);
  return path;
}

TrialStep Always(std::string passes) {
  TrialStep step;
  step.set_passes(std::move(passes));
  return step;
}

Trials::Trials(JobRunner& runner, v1::Job job, absl::Duration budget,
               std::function<void()> on_trial)
    : runner_(runner), job_(std::move(job)), on_trial_(std::move(on_trial)) {
  job_limit_ = LimitsOf(job_, runner.limits()).timeout;
  budget_ = std::min(budget, job_limit_);
  states_.emplace_back().module.swap(*job_.mutable_input());
  input_blob_.reset(job_.release_input_blob());
  job_.clear_output_blob();
  job_.set_pipeline(kNoPasses);
  // Threads would decide which of two errors comes first.
  job_.add_flags("--mlir-disable-threading");
}

State* Trials::Start(std::span<const TrialStep> steps) {
  State& root = states_.front();
  return RunFrom(root, steps, absl::InfiniteDuration()) ? &root : nullptr;
}

Walk Trials::Follow(State& from, std::span<const TrialStep> steps) {
  static const auto& untried = *new State::Link;
  Walk walk = {.end = &from};
  bool has_changed = false;
  for (size_t i = 0; i < steps.size() && !walk.has_failed; ++i) {
    State& state = *walk.end;
    if (!Runs(steps[i], state, std::exchange(has_changed, false))) continue;
    if (!state.links.contains(steps[i].passes())) {
      std::vector<TrialStep> rest(steps.begin() + static_cast<ptrdiff_t>(i), steps.end());
      rest.front().clear_follows();
      RunFrom(state, rest, absl::InfiniteDuration());
    }
    const auto found = state.links.find(steps[i].passes());
    const State::Link& link = found == state.links.end() ? untried : found->second;
    has_changed = walk.legs.emplace_back(i, &state, &link).has_changed();
    if (link.to != nullptr) walk.end = link.to;
    walk.has_failed = link.to == nullptr && (steps[i].if_it_fails().empty() || &link == &untried);
  }
  return walk;
}

State* Trials::Guess(State& from, const std::string& passes) {
  if (!from.links.contains(passes)) {
    const TrialStep step = Always(passes);
    RunFrom(from, {&step, 1}, kLeastPatience + kSlowdown * longest_success_);
  }
  const auto link = from.links.find(passes);
  return link == from.links.end() || link->second.to == &from ? nullptr : link->second.to;
}

bool Trials::Translates(State& state) {
  if (HasForeignOps(state.census)) return false;
  if (!state.translation) RunFrom(state, {}, absl::InfiniteDuration());
  return state.translation && !state.translation->has_failure();
}

bool Trials::Confirm(const std::string& pipeline) {
  job_.set_pipeline(pipeline);
  const std::optional<JobRun> run =
      Run(states_.front().module, WithProbe(v1::CAPABILITY_WHY, internal::Trial()), job_limit_);
  job_.set_pipeline(kNoPasses);
  const auto translation = run ? LastReported<internal::Translation>(*run) : std::nullopt;
  return translation && !translation->has_failure();
}

v1::CheckPipelineResponse Trials::Check(const std::string& pipeline) {
  job_.set_pipeline(pipeline);
  std::string no_input;
  const std::optional<JobRun> run =
      Run(no_input, WithProbe(v1::CAPABILITY_WHY, internal::OnlyCheckPipeline()), job_limit_);
  job_.set_pipeline(kNoPasses);
  if (!run) return {};
  auto answer = LastReported<v1::CheckPipelineResponse>(*run).value_or(v1::CheckPipelineResponse());
  *answer.mutable_result() = run->result;
  return answer;
}

const v1::ListPassesResponse& Trials::passes() {
  if (passes_) return *passes_;
  RunOptions options;
  options.task.emplace().PackFrom(v1::ListPassesRequest());
  std::string no_input;
  const std::optional<JobRun> run = Run(no_input, options, job_limit_);
  if (run) passes_ = LastReported<v1::ListPassesResponse>(*run);
  return passes_ ? *passes_ : passes_.emplace();
}

bool Trials::RunFrom(State& from, std::span<const TrialStep> steps, absl::Duration patience) {
  const absl::Duration time_left = absl::Floor(budget_ - elapsed(), absl::Milliseconds(1));
  is_out_of_time_ |= time_left <= absl::ZeroDuration();
  if (IsOver()) return false;

  State* kept = &from;
  while (kept->parent != nullptr && kept->module.empty()) kept = kept->parent;
  internal::Trial trial;
  for (const State* state : from.PathFrom(kept)) trial.add_replay(state->passes);
  trial.set_keep_module(kept != &from && keeps_modules_ && kept_bytes_ < kMaxKeptBytes);
  trial.set_is_on_kept_module(kept->parent != nullptr);
  trial.mutable_steps()->Add(steps.begin(), steps.end());

  std::optional<JobRun> run =
      Run(kept->module, WithProbe(v1::CAPABILITY_WHY, trial), std::min(patience, time_left));
  if (!run) return false;
  const bool is_late = run->result.outcome() == v1::OUTCOME_TIMED_OUT;
  is_out_of_time_ = is_late && patience >= time_left;

  std::optional<internal::TrialStart> start = LastReported<internal::TrialStart>(*run);
  if (!start) {
    if (run->result.outcome() == v1::OUTCOME_OK && kept == &from && from.parent == nullptr) {
      status_ = absl::FailedPreconditionError(absl::StrCat(
          "toolchain '", runner_.toolchain().name(),
          "' cannot try passes one at a time; the warnings of its worker's build say why"));
    }
    if (kept->parent == nullptr || is_late) return false;
    // Not every dialect can read its own bytecode.
    keeps_modules_ = false;
    kept->module.clear();
    return RunFrom(from, steps, patience);
  }
  if (from.census.kinds().empty()) from.census = start->census();
  if (trial.keep_module()) {
    kept_bytes_ += start->module().size();
    from.module = std::move(*start->mutable_module());
  }
  Record(from, steps, *run);
  return true;
}

void Trials::Record(State& from, std::span<const TrialStep> steps, const JobRun& run) {
  std::deque<internal::StepOutcome> outcomes;
  for (const google::protobuf::Any& any : run.extensions) {
    if (any.Is<internal::StepOutcome>()) any.UnpackTo(&outcomes.emplace_back());
  }
  const bool has_died = run.result.outcome() > v1::OUTCOME_FAILED;
  TrialFailure death;
  death.set_message(run.result.crash().message());

  State* state = &from;
  bool has_changed = false;
  for (const TrialStep& step : steps) {
    if (!Runs(step, *state, std::exchange(has_changed, false))) continue;
    if (outcomes.empty() || outcomes.front().passes() != step.passes()) {
      if (!is_out_of_time_) {
        state->links.try_emplace(
            step.passes(),
            State::Link{.spelled = step.passes(), .failure = death, .has_died = has_died});
      }
      return;
    }
    internal::StepOutcome outcome = std::move(outcomes.front());
    outcomes.pop_front();
    const auto [place, is_new] = state->links.try_emplace(
        step.passes(), State::Link{.spelled = outcome.spelled(), .failure = outcome.failure()});
    State::Link& link = place->second;
    if (is_new && !outcome.has_failure()) {
      link.to = !outcome.has_census() ? state
                                      : &states_.emplace_back(state, step.passes(), link.spelled,
                                                              std::move(*outcome.mutable_census()));
    }
    if (link.to == nullptr) return;
    has_changed = link.to != state;
    state = link.to;
  }
  if (!has_died) longest_success_ = std::max(longest_success_, FromProto(run.result.run_time()));
  if (HasForeignOps(state->census) || is_out_of_time_) return;
  state->translation = LastReported<internal::Translation>(run);
  if (!state->translation) *state->translation.emplace().mutable_failure() = death;
}

std::optional<JobRun> Trials::Run(std::string& module, const RunOptions& options,
                                  absl::Duration timeout) {
  if (!status_.ok()) return std::nullopt;
  *job_.mutable_timeout() = ToProto(timeout);
  job_.mutable_input()->swap(module);  // It may be hundreds of megabytes.
  if (input_blob_ != nullptr && &module == &states_.front().module) {
    *job_.mutable_input_blob() = *input_blob_;
  }
  absl::StatusOr<JobRun> run = runner_.Run(job_, options);
  job_.clear_input_blob();
  job_.mutable_input()->swap(module);
  ++count_;
  on_trial_();
  status_ = run.status();
  if (!run.ok()) return std::nullopt;
  last_result_ = run->result;
  return *std::move(run);
}

}  // namespace mlird

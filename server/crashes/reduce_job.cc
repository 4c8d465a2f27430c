#include "server/crashes/reduce_job.h"

#include "lib/base/status_macros.h"
#include "lib/wire/fields.h"
#include "server/crashes/crash_keeper.h"
#include "server/crashes/reduce/reducer.h"
#include "server/crashes/report/weights.h"

namespace mlird {
namespace {

constexpr absl::Duration kDefaultBudget = absl::Minutes(5);
// Of the budget, for a job with no time-out. A hang uses it up a few times over.
constexpr int kTimeoutsInBudget = 10;

v1::JobResult WithoutBulk(v1::JobResult result) {
  result.clear_output();
  result.clear_files();
  if (result.has_crash()) {
    result.mutable_crash()->clear_reproducer();
    result.mutable_crash()->clear_whole_reproducer();
  }
  return result;
}

}  // namespace

absl::Status ReduceJob(Engine& engine, CrashStore& store, const Call& call,
                       const v1::ReduceRequest& request,
                       absl::FunctionRef<void(const v1::ReduceResponse&)> send) {
  std::optional<Goal> goal;
  if (!request.error_pattern().empty()) {
    MLIRD_ASSIGN_OR_RETURN(goal, Goal::OfPattern(request.error_pattern()));
  }
  const Limits& server_limits = engine.limits();
  const absl::Duration asked = request.has_budget() ? FromProto(request.budget()) : kDefaultBudget;
  if (asked <= absl::ZeroDuration()) {
    return absl::InvalidArgumentError("the budget has to be above zero");
  }
  v1::Job job = request.job();
  job.set_no_cache(true);
  job.clear_output_blob();
  if (FromProto(job.timeout()) == absl::ZeroDuration()) {
    // A short budget is for the search, and must not make a hang of a job that takes its time.
    *job.mutable_timeout() = ToProto(
        std::min(server_limits.timeout, std::max(asked, kDefaultBudget) / kTimeoutsInBudget));
  }

  const auto work = [&](JobRunner& runner, RunInFull run_in_full) -> absl::StatusOr<JobRun> {
    const absl::Time start = absl::Now();
    MLIRD_ASSIGN_OR_RETURN(JobRun run, run_in_full(job));
    const v1::Crash& crash = run.result.crash();
    const bool is_crash = !goal && run.result.outcome() > v1::OUTCOME_FAILED;
    const bool is_stored = is_crash && !crash.id().empty();
    if (is_crash) goal.emplace(crash);

    v1::ReduceResponse response;
    *response.mutable_result() = WithoutBulk(run.result);
    if (!goal || !goal->IsMetBy(run.result) || HasOutsideCause(run.exit)) {
      send(response);
      return run;
    }
    const auto report = [&](const v1::Reduction& reduction) {
      *response.mutable_reduction() = reduction;
      send(response);
      response.clear_result();
    };

    MLIRD_ASSIGN_OR_RETURN(Case failing, MakeCase(runner, job, run));
    if (std::optional<Case> light = WithoutWeights(runner, failing)) {
      MLIRD_ASSIGN_OR_RETURN(const bool fails, Judge(runner, *goal, run.exit.limits).Try(*light));
      if (fails) failing = *std::move(light);
    }
    MLIRD_RETURN_IF_ERROR(ReadBlobs(runner, failing));
    ReductionOrder order = {.failing = std::move(failing),
                            .goal = *goal,
                            .is_unsteady = is_crash && !crash.reproducer().verified(),
                            .limits = run.exit.limits,
                            .server_limits = server_limits,
                            .start = start,
                            .deadline = start + std::min(asked, server_limits.timeout),
                            .on_progress = report};
    if (is_crash && crash.reproducer().verified()) {
      MLIRD_ASSIGN_OR_RETURN(order.head_start, CaseOf(crash, runner.toolchain().name()));
    }
    MLIRD_ASSIGN_OR_RETURN(Reduced reduced, Reduce(runner, order));
    if (is_stored && reduced.crash.reproducer().verified()) {
      v1::StoredCrash offer = ToStored(std::move(reduced.crash), order.limits,
                                       runner.toolchain().name(), run.mlir_version);
      offer.set_reduced(reduced.reduction.state() == v1::REDUCTION_STATE_FINISHED);
      // The caller gets its answer whatever the state of the store.
      store.Improve(call.caller.name, offer).IgnoreError();
    }
    report(reduced.reduction);
    return run;
  };
  return engine.Run(job, call, {Purpose::kInspect, {.needs = v1::CAPABILITY_REDUCE}, work})
      .status();
}

}  // namespace mlird

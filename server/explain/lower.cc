#include "server/explain/lower.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "lib/base/status_macros.h"
#include "lib/job/back_end.h"
#include "lib/job/notes.h"
#include "lib/report/why_text.h"
#include "lib/wire/fields.h"
#include "server/explain/explain.h"
#include "server/explain/lower/removers.h"
#include "server/explain/lower/repair.h"
#include "server/explain/lower/search.h"

namespace mlird {
namespace {

using Freedom = LowerOptions::Freedom;

constexpr absl::Duration kDefaultBudget = absl::Minutes(1);
constexpr absl::Duration kHeartbeat = absl::Milliseconds(100);

bool HasPipeline(const v1::Job& job) {
  const absl::string_view text = absl::StripAsciiWhitespace(job.pipeline());
  return !text.empty() && text != "any()" && text != "builtin.module()";
}

v1::Job WithoutEmit(v1::Job job) {
  job.clear_lower();
  CopyBackEnd({}, job);
  job.clear_streams();
  return job;
}

void Append(const std::string& passes, Plan& plan) {
  std::ranges::move(InsertedPasses(passes), std::back_inserter(plan));
}

// `plan`, which leads to `start`, and then the route from there.
Plan Along(const Route& route, const State& start, Plan plan) {
  for (const State* state : route.end->PathFrom(&start)) Append(state->spelled, plan);
  if (!route.failing_passes.empty()) Append(route.failing_passes, plan);
  return plan;
}

class Lowerer {
 public:
  Lowerer(JobRunner& runner, const v1::Job& job, const LowerOptions& options)
      : job_(job),
        options_(options),
        trials_(runner, WithoutEmit(job), options.budget, [this] { options_.on_trial(Effort()); }) {
  }

  absl::StatusOr<Lowering> Run() {
    if (!HasPipeline(job_) && !options_.mends_empty) {
      Continue({});
    } else if (options_.freedom == Freedom::kRepair) {
      Mend();
    } else {
      Continue({Always(job_.pipeline())});
      if (response_.pipeline().empty() && options_.freedom == Freedom::kAdd) Mend();
    }
    if (options_.confirms && !response_.pipeline().empty() &&
        !trials_.Confirm(response_.pipeline())) {
      response_.set_furthest_pipeline(std::exchange(*response_.mutable_pipeline(), ""));
      response_.clear_edits();
      response_.add_caveats("These passes work one at a time, but not as one pipeline.");
    }
    MLIRD_RETURN_IF_ERROR(trials_.status());
    if (response_.pipeline().empty() && response_.furthest_pipeline().empty()) {
      response_.set_furthest_pipeline(HasPipeline(job_) ? job_.pipeline() : PrintPlan({}));
    }
    response_.set_out_of_time(trials_.is_out_of_time());
    response_.MergeFrom(Effort());
    return std::move(lowering_);
  }

 private:
  v1::LowerResponse Effort() const {
    v1::LowerResponse effort;
    effort.set_trials(trials_.count());
    *effort.mutable_elapsed() = ToProto(trials_.elapsed());
    return effort;
  }

  // Searches from where `own`, the job's pipeline if it has one, leaves the module.
  void Continue(const std::vector<TrialStep>& own) {
    Guide guide(trials_, rules_, /*frees=*/true);
    input_ = trials_.Start(guide.Steps(own));
    if (input_ == nullptr) return;
    const Walk walk = trials_.Follow(*input_, own);
    lowering_.has_begun = own.empty() || !walk.legs[0].link->spelled.empty();
    if (walk.has_failed || !lowering_.has_begun) return;
    Plan plan;
    if (!own.empty()) Append(walk.legs[0].link->spelled, plan);
    const Route route = FindRoute(guide, *walk.end);
    plan = Along(route, *walk.end, std::move(plan));
    if (route.has_arrived) return Arrive(guide, plan, *route.end);
    response_.set_furthest_pipeline(PrintPlan(plan));
  }

  void Mend() {
    v1::CheckPipelineResponse check;
    check.set_pipeline(PrintPlan({}));
    if (HasPipeline(job_)) check = trials_.Check(job_.pipeline());
    const bool may_move = options_.freedom == Freedom::kRepair;
    const std::string& pipeline =
        check.pipeline().empty() && may_move ? check.corrected_pipeline() : check.pipeline();
    if (pipeline.empty()) return;
    const Plan plan = UsersPasses(pipeline);
    std::vector<TrialStep> steps;
    for (const PlannedPass& planned : plan) steps.push_back(planned.Step());
    Guide guide(trials_, rules_, /*frees=*/false);
    if (input_ == nullptr) input_ = trials_.Start(guide.Steps(steps));
    if (input_ == nullptr) return;

    std::optional<Repaired> repaired = Repair(guide, *input_, plan, may_move);
    if (!repaired) {
      const Walk walk = trials_.Follow(*input_, steps);
      if (walk.has_failed) return response_.set_furthest_pipeline(pipeline);
      const Route route = FindRoute(guide, *walk.end);
      const Plan whole = Along(route, *walk.end, plan);
      if (route.has_arrived) repaired = Repair(guide, *input_, whole, /*may_move=*/false);
      if (!repaired) return response_.set_furthest_pipeline(PrintPlan(whole));
    }
    for (const v1::Diagnostic& problem : check.result().diagnostics()) {
      if (problem.severity() != v1::SEVERITY_ERROR) continue;
      v1::PipelineEdit& edit = *response_.add_edits();
      edit.set_kind(v1::PIPELINE_EDIT_KIND_CORRECT);
      edit.set_reason(problem.message());
    }
    response_.mutable_edits()->Add(repaired->edits.begin(), repaired->edits.end());
    Arrive(guide, repaired->plan, *repaired->end);
    const auto bufferizes = [](const v1::PipelineEdit& edit) {
      return edit.kind() == v1::PIPELINE_EDIT_KIND_INSERT && edit.pass().starts_with("one-shot-");
    };
    if (std::ranges::any_of(repaired->edits, bufferizes) &&
        lowering_.removers.contains("memref.alloc") &&
        !lowering_.removers.contains("memref.dealloc")) {
      response_.add_caveats(
          "The buffers of tensors are not freed; buffer-deallocation-pipeline after "
          "one-shot-bufferize does that.");
    }
  }

  void Arrive(const Guide& guide, const Plan& plan, State& end) {
    response_.set_pipeline(PrintPlan(plan));
    response_.clear_furthest_pipeline();
    for (std::string& caveat : guide.Caveats(end)) response_.add_caveats(std::move(caveat));
    for (const State* state : end.PathFrom(input_)) {
      const Census& before = state->parent->census;
      for (const Census::Kind& kind : before.kinds()) {
        if (!Removes(kind.name(), before, state->census)) continue;
        const v1::RemovingPass removal =
            DescribeRemoval(InsertedPasses(state->spelled).back().pass.name, before, state->census);
        lowering_.removers[kind.name()] = removal;
        if (HasTensors(kind)) lowering_.tensor_removers[kind.name()] = removal;
      }
    }
  }

  const v1::Job& job_;
  const LowerOptions& options_;
  const LoweringRules& rules_ = options_.rules == nullptr ? UpstreamRules() : *options_.rules;
  Trials trials_;
  State* input_ = nullptr;
  Lowering lowering_;
  v1::LowerResponse& response_ = lowering_.response;
};

// With the translation, it fails, and so shows what stands in the way.
v1::Job FurthestJob(const v1::Job& job, const v1::LowerResponse& response) {
  v1::Job furthest = WithoutEmit(job);
  SetPipeline(response.furthest_pipeline(), furthest);
  furthest.set_emit(v1::EMIT_LLVM);
  furthest.clear_output_blob();
  return furthest;
}

}  // namespace

void SetPipeline(const std::string& pipeline, v1::Job& job) {
  job.set_pipeline(pipeline == PrintPlan({}) ? "any()" : pipeline);
}

absl::StatusOr<Lowering> FindLowering(JobRunner& runner, const v1::Job& job,
                                      const LowerOptions& options) {
  if (!job.command().empty()) {
    return absl::InvalidArgumentError(
        "lowering takes 'FILE' or 'FILE -p PIPELINE', not a stock command");
  }
  for (const std::string& flag : job.flags()) {
    if (flag.find("-split-input-file") != std::string::npos) {
      return absl::InvalidArgumentError("lowering takes one module, so not --split-input-file");
    }
  }
  if (const absl::Status able = runner.Require(v1::CAPABILITY_WHY); !able.ok()) {
    return absl::Status(able.code(),
                        absl::StrCat("lowering needs what `why` needs, and ", able.message()));
  }
  return Lowerer(runner, job, options).Run();
}

absl::StatusOr<JobRun> RunLowered(JobRunner& runner, const v1::Job& job, RunInFull run_in_full) {
  MLIRD_ASSIGN_OR_RETURN(const Lowering lowering, FindLowering(runner, job));
  const v1::LowerResponse& found = lowering.response;
  if (found.pipeline().empty()) {
    JobRun run;
    if (found.out_of_time()) {
      run.result.set_outcome(v1::OUTCOME_TIMED_OUT);
      AddDiagnostic(v1::SEVERITY_ERROR, "the time limit was reached in the search for a pipeline",
                    run.result);
      return run;
    }
    MLIRD_ASSIGN_OR_RETURN(run, run_in_full(FurthestJob(job, found)));
    if (!lowering.has_begun && run.result.outcome() != v1::OUTCOME_OK) return run;
    if (run.result.outcome() == v1::OUTCOME_OK) {
      run.result.set_outcome(v1::OUTCOME_FAILED);
      run.result.set_exit_code(1);
      run.result.clear_output();
    }
    AddDiagnostic(v1::SEVERITY_ERROR,
                  "no passes were found that take the module to LLVM IR; what got furthest is " +
                      found.furthest_pipeline(),
                  run.result);
    return run;
  }
  v1::Job lowered = job;
  lowered.clear_lower();
  SetPipeline(found.pipeline(), lowered);
  MLIRD_ASSIGN_OR_RETURN(JobRun run, run_in_full(lowered));
  run.result.set_lowered_pipeline(found.pipeline());
  for (const v1::PipelineEdit& edit : found.edits()) {
    AddDiagnostic(v1::SEVERITY_REMARK, absl::StrCat(EditPhrase(edit), ": ", edit.reason()),
                  run.result);
  }
  for (const std::string& caveat : found.caveats())
    AddDiagnostic(v1::SEVERITY_WARNING, caveat, run.result);
  return run;
}

absl::Status Lower(Engine& engine, const Call& call, const v1::LowerRequest& request,
                   const std::function<void(const v1::LowerResponse&)>& send) {
  LowerOptions options = {
      .freedom = Freedom::kRepair,
      .budget = request.has_budget() ? FromProto(request.budget()) : kDefaultBudget,
      .confirms = true};
  if (options.budget <= absl::ZeroDuration()) {
    return absl::InvalidArgumentError("the budget has to be above zero");
  }
  absl::Time next_heartbeat = absl::Now() + kHeartbeat;
  options.on_trial = [&](const v1::LowerResponse& effort) {
    if (absl::Now() < next_heartbeat) return;
    next_heartbeat = absl::Now() + kHeartbeat;
    send(effort);
  };

  v1::LowerResponse response;
  const auto work = [&](JobRunner& runner, RunInFull) -> absl::StatusOr<JobRun> {
    MLIRD_ASSIGN_OR_RETURN(Lowering lowering, FindLowering(runner, request.job(), options));
    response = std::move(lowering.response);
    JobRun run;
    run.result.set_outcome(response.pipeline().empty() ? v1::OUTCOME_FAILED : v1::OUTCOME_OK);
    if (!response.pipeline().empty()) return run;

    v1::Job furthest = FurthestJob(request.job(), response);
    // The user's own pass may hang, and then has had its time.
    if (response.out_of_time()) {
      *furthest.mutable_timeout() =
          ToProto(std::min(runner.limits().timeout, FromProto(response.elapsed())));
    }
    MLIRD_ASSIGN_OR_RETURN(v1::WhyResponse obstacles, FindObstacles(runner, std::move(furthest)));
    obstacles.mutable_result()->clear_output();
    obstacles.mutable_result()->clear_files();
    response.mutable_result()->Swap(obstacles.mutable_result());
    response.mutable_report()->Swap(obstacles.mutable_report());
    return run;
  };
  MLIRD_RETURN_IF_ERROR(
      engine.Run(request.job(), call, {.purpose = Purpose::kInspect, .work = work}).status());
  send(response);
  return absl::OkStatus();
}

}  // namespace mlird

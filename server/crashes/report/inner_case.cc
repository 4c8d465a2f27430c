#include "server/crashes/report/inner_case.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "lib/base/status_macros.h"
#include "server/crashes/report/site.h"

namespace mlird {
namespace {

absl::StatusOr<JobRun> Replay(JobRunner& runner, const v1::Job& job,
                              const internal::ReplayRequest& request) {
  RunOptions options;
  options.probes.emplace_back().PackFrom(request);
  return runner.Run(job, options);
}

// The smaller first: the outermost pass alone, and then the rest of its pass manager's pipeline.
std::vector<Case> CasesOf(const JobRun& replay, const internal::ReplayRequest& request,
                          const Case& blank) {
  std::map<uint32_t, internal::Snapshot> snapshots;
  for (const google::protobuf::Any& said : replay.extensions) {
    if (internal::Snapshot snapshot; said.UnpackTo(&snapshot)) {
      snapshots[snapshot.level()].Swap(&snapshot);
    }
  }
  std::vector<Case> cases;
  const auto add = [&](const std::string& ir, const std::string& pipeline, std::string origin) {
    Case& added = cases.emplace_back(blank);
    added.input = ir;
    added.pipeline = pipeline;
    added.origin = std::move(origin);
  };
  for (int level = 0; level < request.passes_size() && cases.empty(); ++level) {
    if (snapshots[level].pass_alone().empty()) continue;
    add(snapshots[level].ir(), snapshots[level].pass_alone(),
        absl::StrCat("the IR just before '", request.passes(level).pass(),
                     "', with that pass alone"));
  }
  if (!snapshots[0].rest_of_pipeline().empty()) {
    add(snapshots[0].ir(), snapshots[0].rest_of_pipeline(),
        "the IR before the failing part of the pipeline, with the rest of the pipeline");
  }
  return cases;
}

}  // namespace

internal::ReplayRequest BeforePasses(const std::vector<Step>& steps) {
  internal::ReplayRequest request;
  for (const Step& step : steps) {
    if (step.kind != StepKind::kPass) continue;
    internal::PassPlace& place = *request.add_passes();
    place.set_pass(std::string(step.pass.Get()));
    place.set_position(step.position);
    place.set_op(std::string(step.op.Get()));
    place.set_symbol(std::string(step.symbol.Get()));
    place.set_line(step.line);
    place.set_column(step.column);
  }
  return request;
}

absl::StatusOr<std::optional<Case>> TakeInnerCase(JobRunner& runner, const v1::Job& job,
                                                  const JobRun& run, const Case& blank) {
  // A job that returned an error left no flight record.
  JobRun located;
  if (run.exit.record == nullptr) {
    internal::ReplayRequest locate;
    locate.set_stop_at_failure(true);
    MLIRD_ASSIGN_OR_RETURN(located, Replay(runner, job, locate));
  }
  const JobRun& failed = run.exit.record == nullptr ? located : run;
  if (failed.exit.record == nullptr) return std::nullopt;
  internal::ReplayRequest request = BeforePasses(FindSite(failed).steps);
  if (request.passes().empty()) return std::nullopt;
  request.set_part(failed.exit.record->part);
  request.set_stop_at_first(run.exit.stop != Stop::kNone);

  std::optional<Case> first;
  // The custom form reads better, but not every op's survives printing and parsing.
  for (const bool generic_form : {false, true}) {
    request.set_generic_form(generic_form);
    MLIRD_ASSIGN_OR_RETURN(const JobRun replay, Replay(runner, job, request));
    for (Case& inner : CasesOf(replay, request, blank)) {
      // Each trial of a job that was stopped takes its whole limit.
      if (request.stop_at_first()) return std::move(inner);
      const absl::StatusOr<JobRun> trial = runner.Run(ToJob(inner));
      if (trial.ok() && trial->result.outcome() == run.result.outcome()) return std::move(inner);
      if (!first) first = std::move(inner);
    }
  }
  return first;
}

}  // namespace mlird

#include "server/explain/explain.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/base/mlir_text.h"
#include "lib/base/status_macros.h"
#include "lib/job/back_end.h"
#include "lib/job/notes.h"
#include "lib/report/why_text.h"
#include "lib/wire/fields.h"
#include "mlird/internal/why.pb.h"
#include "server/crashes/report/case.h"
#include "server/crashes/report/triage.h"
#include "server/explain/lower.h"
#include "server/explain/lower/guesses.h"
#include "server/explain/lower/removers.h"

namespace mlird {
namespace {

using internal::WhyFindings;
using internal::WhyOptions;

constexpr uint32_t kDefaultOps = 100;
constexpr uint32_t kMaxOps = 2000;
constexpr size_t kMaxOpNameBytes = 500;
constexpr int kMaxKindsInNotes = 20;
constexpr size_t kMaxDetailsInNotes = 16;
// For a repair, and again for single passes.
constexpr absl::Duration kSearchBudget = absl::Seconds(20);

RunOptions WithProbe(const WhyOptions& options) {
  RunOptions run;
  run.probes.emplace_back().PackFrom(options);
  return run;
}

WhyOptions OptionsOf(const v1::WhyRequest& request) {
  WhyOptions options;
  options.set_op_name(request.op_name());
  options.set_max_ops(request.max_ops() == 0 ? kDefaultOps : request.max_ops());
  return options;
}

bool TranslatesToLlvm(const v1::Job& job) {
  if (ToolOfJob(job) == Tool::kOpt) return job.emit() >= v1::EMIT_LLVM;
  return CommandLineOf(job, job.working_directory()).Has("mlir-to-llvmir");
}

// The job's pipeline, and no translation. The input of mlir-translate goes to mlir-opt, which
// can parse the dialects that should have been lowered, and has the passes that do so.
absl::StatusOr<Case> PipelineCase(JobRunner& runner, const v1::Job& job, const JobRun& first) {
  MLIRD_ASSIGN_OR_RETURN(Case again, MakeCase(runner, job, first));
  if (again.tool == Tool::kTranslate) {
    again.tool = Tool::kOpt;
    std::erase_if(again.flags,
                  [](const std::string& flag) { return FlagName(flag) != "split-input-file"; });
    again.flags.emplace_back("--allow-unregistered-dialect");
  }
  CopyBackEnd({}, again.settings);
  return again;
}

absl::StatusOr<JobRun> RunAgain(JobRunner& runner, const v1::Job& job, const JobRun& first,
                                const WhyOptions& options) {
  MLIRD_ASSIGN_OR_RETURN(Case again, PipelineCase(runner, job, first));
  // A job that failed early says little about how long the rest would take.
  const absl::Duration patience =
      absl::Seconds(options.reach() == WhyOptions::REACH_WHOLE_PIPELINE ? 60 : 10) +
      4 * (FromProto(first.result.run_time()) + first.spared_time);
  *again.settings.mutable_timeout() = ToProto(std::min(patience, first.exit.limits.timeout));
  again.settings.set_no_output(true);
  return runner.Run(ToJob(again), WithProbe(options));
}

bool IsError(const v1::Diagnostic& diagnostic) {
  return diagnostic.severity() == v1::SEVERITY_ERROR;
}

bool IsFailureToLegalize(const v1::Diagnostic& diagnostic) {
  return IsError(diagnostic) && (IsLegalizationFailure(diagnostic.message()) ||
                                 IsBufferizationFailure(diagnostic.message()));
}

bool IsAbout(const v1::Diagnostic& error, const v1::UnconvertedOp& op) {
  const v1::Location& a = error.location();
  const v1::Location& b = op.location();
  if (!op.fails_pass() || a.line() != b.line() || a.column() != b.column()) return false;
  if (op.cause() == v1::UNCONVERTED_CAUSE_NOT_BUFFERIZED)
    return IsBufferizationFailure(error.message());
  return absl::StrContains(error.message(), absl::StrCat("'", op.name(), "'")) ||
         (op.cause() == v1::UNCONVERTED_CAUSE_LEFTOVER_CAST &&
          IsAboutMaterialization(error.message()));
}

v1::Diagnostic& AddNote(v1::Diagnostic& error, const v1::UnconvertedOp& op, std::string message) {
  v1::Diagnostic& note = *error.add_notes();
  note.set_severity(v1::SEVERITY_NOTE);
  if (op.has_location()) *note.mutable_location() = op.location();
  note.set_message(std::move(message));
  return note;
}

void AddDetails(v1::Diagnostic& error, const v1::UnconvertedOp& op) {
  std::vector<std::string> lines = DetailLines(op);
  if (lines.size() > kMaxDetailsInNotes) {
    lines.resize(kMaxDetailsInNotes);
    lines.emplace_back("`mlird why` shows the remaining attempts");
  }
  for (std::string& line : lines) AddNote(error, op, std::move(line));
}

void ExplainFailuresToLegalize(const v1::WhyReport& report, v1::JobResult& result) {
  std::vector<const v1::UnconvertedOp*> unexplained;
  for (const v1::UnconvertedOp& op : report.ops()) unexplained.push_back(&op);
  v1::Diagnostic* last_error = nullptr;
  const v1::UnconvertedOp* last_op = nullptr;
  for (v1::Diagnostic& error : *result.mutable_diagnostics()) {
    if (!IsFailureToLegalize(error)) continue;
    const auto op =
        std::ranges::find_if(unexplained, [&](const auto* op) { return IsAbout(error, *op); });
    if (op == unexplained.end()) continue;
    last_error = &error;
    last_op = *op;
    unexplained.erase(op);
    AddNote(error, *last_op, CauseSentence(*last_op));
    AddDetails(error, *last_op);
  }
  if (last_error == nullptr || unexplained.size() + report.omitted_ops() == 0) return;
  AddNote(*last_error, *last_op,
          absl::StrCat(CountOfOps(report.ops_size() + report.omitted_ops()),
                       " in all cannot be converted: ", KindList(report, kMaxKindsInNotes),
                       "; `mlird why` explains each"));
}

// LLVM's verifier prints its complaints as plain text, so there may be no error to add notes to.
v1::Diagnostic& ErrorOfTranslation(const v1::UnconvertedOp& culprit, v1::JobResult& result) {
  const auto error = std::ranges::find_if(*result.mutable_diagnostics(), IsError);
  if (error != result.mutable_diagnostics()->end()) return *error;
  v1::Diagnostic& added =
      AddDiagnostic(v1::SEVERITY_ERROR, "the module cannot be translated to LLVM IR", result);
  if (culprit.has_location()) *added.mutable_location() = culprit.location();
  return added;
}

void ExplainFailureToTranslate(const v1::WhyReport& report, v1::JobResult& result) {
  if (report.ops().empty()) return;
  v1::Diagnostic& error = ErrorOfTranslation(report.ops(0), result);
  for (int i = 0; i < std::min(report.kinds_size(), kMaxKindsInNotes); ++i) {
    const v1::UnconvertedKind& kind = report.kinds(i);
    const auto op = std::ranges::find(report.ops(), kind.name(), &v1::UnconvertedOp::name);
    if (op == report.ops().end()) continue;
    std::string message = CauseSentence(*op);
    if (!op->pass_name().empty()) {
      message = absl::StrCat("'", op->name(), "' was never lowered: ", message);
    }
    if (kind.count() > 1) absl::StrAppend(&message, " (the first of ", kind.count(), ")");
    v1::Diagnostic& note = AddNote(error, *op, std::move(message));
    if (op->has_source_line()) note.set_source_line(op->source_line());
    if (op->cause() != v1::UNCONVERTED_CAUSE_LEFTOVER_CAST) AddDetails(error, *op);
  }
  if (report.kinds_size() > kMaxKindsInNotes) {
    AddNote(error, report.ops(0),
            absl::StrCat(report.kinds_size() - kMaxKindsInNotes,
                         " more kinds of op were never lowered; `mlird why` lists them"));
  }
}

// Among the casts of a conversion, the driver's own order decides which one it fails at.
void PutCulpritFirst(const v1::JobResult& result, v1::WhyReport& report) {
  auto& ops = *report.mutable_ops();
  // With --split-input-file, parts that succeeded may come before the one that failed.
  auto front = ops.pointer_begin();
  for (auto op = front; op != ops.pointer_end(); ++op) {
    if ((*op)->fails_pass()) std::rotate(front++, op, op + 1);
  }
  const auto error = std::ranges::find_if(result.diagnostics(), IsFailureToLegalize);
  if (error == result.diagnostics().end()) return;
  const auto culprit =
      std::ranges::find_if(ops, [&](const auto& op) { return IsAbout(*error, op); });
  if (culprit == ops.end() || culprit->cause() != v1::UNCONVERTED_CAUSE_LEFTOVER_CAST) return;
  const auto place = ops.pointer_begin() + (culprit - ops.begin());
  std::rotate(ops.pointer_begin(), place, place + 1);
}

absl::StatusOr<RunOptions> OptionsToAskWhy(const v1::WhyRequest& request) {
  if (request.max_ops() > kMaxOps) {
    return absl::InvalidArgumentError(absl::StrCat("the report is asked for ", request.max_ops(),
                                                   " ops, and describes at most ", kMaxOps));
  }
  if (request.op_name().size() > kMaxOpNameBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("the op's name is longer than ", kMaxOpNameBytes, " bytes"));
  }
  if (!request.op_name().empty() && !absl::StrContains(request.op_name(), '.')) {
    return absl::InvalidArgumentError(absl::StrCat(
        "'", request.op_name(), "' is not an op's full name, such as 'memref.subview'"));
  }
  RunOptions options = WithProbe(OptionsOf(request));
  options.needs = v1::CAPABILITY_WHY;
  return options;
}

// A repair, if the pipeline may be headed for LLVM IR. Failing that, single passes.
void AddRemedies(JobRunner& runner, const v1::Job& job, bool may_repair, v1::WhyReport& report) {
  if (may_repair && OtherEndIn(UpstreamRules(), WordsOf(job.pipeline())).empty()) {
    absl::StatusOr<Lowering> lowering = FindLowering(runner, job,
                                                     {.freedom = LowerOptions::Freedom::kRepair,
                                                      .budget = kSearchBudget,
                                                      .confirms = true,
                                                      .mends_empty = true});
    if (lowering.ok() && !lowering->response.edits().empty()) {
      v1::LowerResponse& found = lowering->response;
      report.mutable_repair()->set_pipeline(found.pipeline());
      report.mutable_repair()->mutable_edits()->Swap(found.mutable_edits());
      report.mutable_caveats()->MergeFrom(found.caveats());
      for (v1::UnconvertedKind& kind : *report.mutable_kinds()) {
        const bool is_on_tensors = kind.cause() == v1::UNCONVERTED_CAUSE_NOT_BUFFERIZED;
        const auto& removers = is_on_tensors ? lowering->tensor_removers : lowering->removers;
        const auto remover = removers.find(kind.name());
        if (remover != removers.end()) *kind.add_removed_by() = remover->second;
      }
      return;
    }
    if (lowering.ok() && lowering->response.out_of_time()) {
      report.add_caveats(
          "The search for a repair ran out of time; `mlird lower --budget` has more.");
    }
  }
  if (!report.kinds().empty()) FindRemovers(runner, job, kSearchBudget, report);
}

v1::WhyReport MakeWhyReport(JobRunner& runner, const v1::WhyRequest& request, const JobRun& run) {
  WhyFindings findings = LastReported<WhyFindings>(run).value_or(WhyFindings());
  v1::WhyReport& report = *findings.mutable_report();
  WhyOptions options = OptionsOf(request);
  const v1::Outcome outcome = run.result.outcome();

  if (outcome == v1::OUTCOME_FAILED && findings.blocked()) {
    options.set_reach(WhyOptions::REACH_WHOLE_PIPELINE);
    const absl::StatusOr<JobRun> again = RunAgain(runner, request.job(), run, options);
    const auto more = again.ok() ? LastReported<WhyFindings>(*again) : std::nullopt;
    if (more && more->blocked() && !more->report().ops().empty()) report = more->report();
    if (!again.ok() || again->result.outcome() != v1::OUTCOME_OK) {
      report.add_caveats(
          "With these ops left in place the pipeline does not reach its end, so its later passes "
          "may have more to add.");
    }
  } else if ((outcome == v1::OUTCOME_FAILED || outcome == v1::OUTCOME_CRASHED) &&
             !findings.pipeline_failed() && TranslatesToLlvm(request.job())) {
    options.set_for_llvm(true);
    const absl::StatusOr<JobRun> again = RunAgain(runner, request.job(), run, options);
    if (const auto more = again.ok() ? LastReported<WhyFindings>(*again) : std::nullopt) {
      report = more->report();
    }
  }

  PutCulpritFirst(run.result, report);
  const bool has_failed = outcome == v1::OUTCOME_FAILED;
  if (!request.skip_other_passes() && (has_failed || !report.kinds().empty())) {
    absl::StatusOr<Case> again = PipelineCase(runner, request.job(), run);
    // A compiler that is no *-opt has a pipeline to mend only where one of its passes has failed.
    if (again.ok() &&
        (run.was_opt_tool || !again->origin.empty() || TranslatesToLlvm(request.job()))) {
      AddRemedies(runner, ToPipelineJob(*std::move(again)), request.op_name().empty(), report);
    }
  }
  return std::move(report);
}

}  // namespace

absl::Status Why(Engine& engine, const Call& call, const v1::WhyRequest& request,
                 v1::WhyResponse& response) {
  MLIRD_ASSIGN_OR_RETURN(const RunOptions options, OptionsToAskWhy(request));
  const auto work = [&](JobRunner& runner, RunInFull run_in_full) -> absl::StatusOr<JobRun> {
    MLIRD_ASSIGN_OR_RETURN(JobRun run, run_in_full(request.job()));
    *response.mutable_report() = MakeWhyReport(runner, request, run);
    if (runner.IsCancelled()) return absl::CancelledError("the job was cancelled");
    return run;
  };
  MLIRD_ASSIGN_OR_RETURN(JobRun run,
                         engine.Run(request.job(), call, {Purpose::kInspect, options, work}));
  *response.mutable_result() = std::move(run.result);
  return absl::OkStatus();
}

absl::StatusOr<v1::WhyResponse> FindObstacles(JobRunner& runner, v1::Job job) {
  v1::WhyRequest request;
  *request.mutable_job() = std::move(job);
  request.set_skip_other_passes(true);
  MLIRD_ASSIGN_OR_RETURN(const RunOptions options, OptionsToAskWhy(request));
  MLIRD_ASSIGN_OR_RETURN(JobRun run, runner.Run(request.job(), options));
  Examine(runner, request.job(), run);
  v1::WhyResponse response;
  *response.mutable_report() = MakeWhyReport(runner, request, run);
  *response.mutable_result() = std::move(run.result);
  return response;
}

void AddReasonsAsNotes(JobRunner& runner, const v1::Job& job, JobRun& run) {
  if (run.result.outcome() != v1::OUTCOME_FAILED || job.streams().stock()) return;
  if (!runner.Require(v1::CAPABILITY_WHY).ok()) return;
  const bool legalizes = std::ranges::any_of(run.result.diagnostics(), IsFailureToLegalize);
  if (!legalizes && !TranslatesToLlvm(job)) return;
  // It has asked why, and gets the whole report.
  if (LastReported<WhyFindings>(run)) return;

  WhyOptions options;
  options.set_max_ops(kMaxOps);
  options.set_for_llvm(!legalizes);
  // Which of several functions a failing pass gets to is up to its threads. To go on finds all.
  if (legalizes) options.set_reach(WhyOptions::REACH_FAILING_STEP);
  const absl::StatusOr<JobRun> again = RunAgain(runner, job, run, options);
  const auto findings = again.ok() ? LastReported<WhyFindings>(*again) : std::nullopt;
  if (!findings) return;
  if (legalizes) {
    ExplainFailuresToLegalize(findings->report(), run.result);
  } else if (!findings->pipeline_failed()) {
    ExplainFailureToTranslate(findings->report(), run.result);
  }
}

}  // namespace mlird

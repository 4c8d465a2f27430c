// Passes, dialects, and the check of a pipeline. The compiler itself judges each pipeline: the
// catalog only says better what is wrong with one that it refuses.

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/base/status_macros.h"
#include "lib/job/command.h"
#include "lib/job/pipeline_problems.h"
#include "lib/job/plugins.h"
#include "lib/pipeline/suggest.h"
#include "lib/wire/fields.h"
#include "server/scheduler/stand_in/answers.h"

namespace mlird {
namespace {

bool IsList(const v1::Job& job, const std::vector<PipelineElement>& elements) {
  const bool is_anchored = elements.size() == 1 && elements[0].is_nest &&
                           (elements[0].name == "builtin.module" || elements[0].name == "any");
  return !is_anchored && !CommandLineOf(job).IsOn("no-implicit-module");
}

std::string InModule(const Catalog& catalog, std::vector<PipelineElement> list) {
  return "builtin.module(" + PrintPipeline(catalog.Nested(std::move(list))) + ")";
}

JobRun Answered() {
  JobRun run;
  run.result.set_outcome(v1::OUTCOME_OK);
  return run;
}

}  // namespace

absl::StatusOr<std::optional<v1::Job>> WithNestedPipeline(BareTool& tool, const v1::Job& job) {
  if (!job.command().empty() || job.streams().stock()) return std::nullopt;
  ParsedPipeline parsed = ParsePipeline(job.pipeline());
  if (!parsed.ok() || !IsList(job, parsed.elements)) return std::nullopt;
  MLIRD_ASSIGN_OR_RETURN(const Catalog* catalog, tool.catalog());
  v1::Job nested = job;
  nested.set_pipeline(InModule(*catalog, std::move(parsed.elements)));
  return nested;
}

absl::StatusOr<std::string> ExplainWrongNames(BareTool& tool, const v1::Job& job,
                                              v1::JobResult& result) {
  if (result.outcome() != v1::OUTCOME_FAILED || !job.command().empty() || job.streams().stock() ||
      !NamedPlugins(CommandLineOf(job)).empty()) {
    return "";
  }
  MLIRD_ASSIGN_OR_RETURN(const Catalog* catalog, tool.catalog());
  auto [elements, problems] = ParsePipeline(job.pipeline());
  std::erase_if(problems, [](const PipelineProblem& problem) {
    return problem.level != PipelineProblem::Level::kError;
  });
  catalog->CheckNames(elements, problems);
  if (problems.empty()) return "";

  std::string corrected;
  if (std::ranges::all_of(problems, &PipelineProblem::corrected)) {
    corrected = IsList(job, elements) ? InModule(*catalog, elements) : PrintPipeline(elements);
  }
  std::ranges::sort(problems, {}, &PipelineProblem::offset);
  result.clear_error_output();
  result.clear_diagnostics();
  for (v1::Diagnostic& said : ToDiagnostics(problems, job.pipeline(), corrected)) {
    *result.add_diagnostics() = std::move(said);
  }
  return ValidUtf8(corrected);
}

absl::StatusOr<JobRun> Answer(const Question& asked, const internal::OnlyCheckPipeline& /*check*/) {
  // It is printed once the input has been read, and the pipeline too.
  internal::ListenRequest request;
  request.add_flags("--dump-pass-pipeline");
  request.add_flags(kNoOutput);
  request.set_stop_after(1);
  MLIRD_ASSIGN_OR_RETURN(Heard heard, asked.tool.Listen(asked.job, request));
  if (heard.run.result.outcome() == v1::OUTCOME_OK) {
    const std::string& flag = heard.run.arguments[kPipelineArgument];
    v1::CheckPipelineResponse response;
    response.set_pipeline(ValidUtf8(flag.substr(flag.find('=') + 1)));
    asked.Report(response);
  }
  return std::move(heard.run);
}

absl::StatusOr<JobRun> Answer(const Question& asked, const v1::ListPassesRequest& request) {
  MLIRD_ASSIGN_OR_RETURN(const Catalog* catalog, asked.tool.catalog());
  std::string word = absl::AsciiStrToLower(request.word());
  word.erase(0, word.find_first_not_of('-'));
  v1::ListPassesResponse response;
  for (const auto& [name, pass] : catalog->passes()) {
    if (absl::StrContains(absl::AsciiStrToLower(name + "\n" + pass.summary()), word)) {
      *response.add_passes() = pass;
    }
  }
  if (response.passes().empty()) {
    for (const std::string& name : Suggest(word, catalog->Names()).names) {
      response.add_suggestions(name);
    }
  }
  asked.Report(response);
  return Answered();
}

absl::StatusOr<JobRun> Answer(const Question& asked, const v1::ListDialectsRequest& request) {
  if (!request.name().empty()) {
    return absl::FailedPreconditionError(
        "this toolchain is asked through its flags, and none lists a dialect's ops; 'mlird "
        "dialects' lists its dialects, and a program with mlird::worker lists ops too");
  }
  v1::Job job;
  job.add_command(ToolName(Tool::kOpt));
  internal::ListenRequest show;
  show.add_flags("--show-dialects");
  MLIRD_ASSIGN_OR_RETURN(Heard heard, asked.tool.Listen(job, show));
  const std::string text = ValidUtf8(heard.run.result.output());
  absl::string_view names = text;
  if (absl::ConsumePrefix(&names, "Available Dialects:")) {
    v1::ListDialectsResponse response;
    for (const auto name : absl::StrSplit(names, absl::ByAnyChar(", \n"), absl::SkipEmpty())) {
      response.add_dialects()->set_name(std::string(name));
    }
    asked.Report(response);
  }
  return std::move(heard.run);
}

}  // namespace mlird

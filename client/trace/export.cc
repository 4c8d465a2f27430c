#include "client/trace/export.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/job/command.h"

namespace mlird {
namespace {

// The job's flags that decide how a module is read and how passes run on it.
std::vector<std::string> FlagsThatMatter(const v1::Job& job) {
  std::vector<std::string> flags = CommandLineOf(job).flags;
  std::erase_if(flags, [](const std::string& flag) {
    const absl::string_view name = FlagName(flag);
    return name != "allow-unregistered-dialect" && name != "no-implicit-module" &&
           name != "verify-each" && name != "mlir-disable-threading" && name != "irdl-file" &&
           !absl::StartsWith(name, "mlir-very-unsafe-");
  });
  return flags;
}

// Its program is that of `result`, since another toolchain's module may mean nothing to mlir-opt.
std::string RunLine(const v1::Job& job, const v1::JobResult& result, const std::string& pipeline) {
  const std::vector<std::string> command = SplitResponseFile(result.stock_command());
  std::string flags = ShellJoin(FlagsThatMatter(job));
  absl::StrAppend(&flags, flags.empty() ? "" : " ", kPipelineFlag, ShellQuote(pipeline));
  // lit reads "%%" as "%". A line break would end the comment.
  const auto escaped = [](const std::string& text) {
    return absl::StrReplaceAll(OneLine(text), {{"%", "%%"}});
  };
  return absl::StrCat("// RUN: ", escaped(ShellQuote(command.empty() ? "mlir-opt" : command[0])),
                      " %s ", escaped(flags), "\n");
}

}  // namespace

absl::StatusOr<v1::ExportStepResponse> ExportNumberedStep(Client& client, const v1::Job& job,
                                                          uint32_t number, bool locations,
                                                          const Console& console) {
  v1::TraceRequest find;
  *find.mutable_job() = job;
  MLIRD_ASSIGN_OR_RETURN(const v1::TraceTree tree, TraceJob(client, find, [](const v1::TraceIr&) {
                           return absl::OkStatus();
                         }));
  if (tree.steps().empty() && tree.result().outcome() != v1::OUTCOME_OK) {
    v1::ExportStepResponse response;
    *response.mutable_result() = tree.result();
    return response;
  }
  if (std::cmp_greater_equal(number, tree.steps_size())) {
    return absl::InvalidArgumentError(
        absl::StrCat("--export ", number, ": the trace has ", tree.steps_size(),
                     " steps, counted from 0; leave out --export to list them"));
  }
  const v1::TraceStep* step = &tree.steps(number);
  while (step->has_started_by()) step = &tree.steps(step->started_by());
  if (step->number() != number) {
    console.PrintToError(
        absl::StrCat("mlird: note: a pipeline cannot start inside '", OneLine(step->pass_name()),
                     "', so this is the module before that pass, step ", step->number(), "\n"));
  }

  v1::ExportStepRequest request;
  *request.mutable_job() = std::move(*find.mutable_job());
  request.mutable_point()->set_part(step->position(0));
  request.mutable_point()->set_pipeline_index(step->pipeline_index());
  request.mutable_point()->set_locations(locations);
  MLIRD_ASSIGN_OR_RETURN(v1::ExportStepResponse response, ExportStep(client, request));
  if (!response.module().empty())
    response.mutable_module()->insert(0, RunLine(job, response.result(), response.pipeline()));
  return response;
}

}  // namespace mlird

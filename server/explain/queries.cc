#include "server/explain/queries.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/job/back_end.h"
#include "lib/job/command_line.h"
#include "lib/wire/fields.h"
#include "mlird/internal/pipeline.pb.h"

namespace mlird {
namespace {

bool TakeAnswer(const JobRun& run, google::protobuf::Message& answer) {
  return std::ranges::any_of(
      run.extensions, [&](const google::protobuf::Any& any) { return any.UnpackTo(&answer); });
}

}  // namespace

absl::Status CheckPipeline(Engine& engine, const Call& call, v1::Job job,
                           v1::CheckPipelineResponse& response) {
  if (!job.command().empty()) {
    return absl::InvalidArgumentError("a job to be checked has a pipeline, not a command");
  }
  job.clear_streams();
  job.clear_lower();
  CopyBackEnd({}, job);
  // No pass runs, so the diagnostics that the input expects would not come.
  auto& flags = *job.mutable_flags();
  flags.erase(std::remove_if(
                  flags.begin(), flags.end(),
                  [](const std::string& flag) { return FlagName(flag) == "verify-diagnostics"; }),
              flags.end());

  internal::OnlyCheckPipeline probe;
  probe.set_has_input(!job.input().empty() || job.has_input_blob() || !job.input_name().empty());
  RunOptions options = {.needs = v1::CAPABILITY_CHECK};
  options.probes.emplace_back().PackFrom(probe);
  MLIRD_ASSIGN_OR_RETURN(JobRun run, engine.Run(job, call, {Purpose::kQuery, options}));
  TakeAnswer(run, response);
  run.result.clear_output();
  run.result.clear_files();
  if (!probe.has_input()) run.result.clear_stock_command();
  *response.mutable_result() = std::move(run.result);
  return absl::OkStatus();
}

absl::Status AskCompiler(Engine& engine, const Call& call, const std::string& toolchain,
                         const google::protobuf::Message& request,
                         google::protobuf::Message& response) {
  constexpr size_t kMaxRequestBytes = 4096;
  if (request.ByteSizeLong() > kMaxRequestBytes) {
    return absl::OutOfRangeError(absl::StrCat("a query has at most ", kMaxRequestBytes, " bytes"));
  }
  v1::Job job;
  job.set_toolchain(toolchain);
  RunOptions options = {.needs = v1::CAPABILITY_CHECK};
  options.task.emplace().PackFrom(request);
  MLIRD_ASSIGN_OR_RETURN(const JobRun run, engine.Run(job, call, {Purpose::kQuery, options}));
  if (TakeAnswer(run, response)) return absl::OkStatus();
  const std::string& why =
      run.result.has_crash() ? run.result.crash().message() : run.result.error_output();
  return absl::InternalError("the compiler gave no answer: " + ValidUtf8(OneLine(why, 500)));
}

}  // namespace mlird

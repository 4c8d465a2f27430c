#include "client/api/job_files.h"
#include "client/flags/job_flags.h"
#include "client/flags/job_settings.h"
#include "client/render/exit_codes.h"
#include "client/render/result.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/wire/fields.h"
#include "mlird/pipelines.h"

namespace mlird {
namespace {

class CheckCommand : public Command {
 public:
  void AddFlags(Flags& flags) override {
    flags.Text("FILE", "", &file_,
               "Also check the pipeline against this input; - is standard input");
    flags.Text("-p,--pipeline,--pass-pipeline", "PIPELINE", &pipeline_,
               "The pipeline, or @FILE. --allow-unregistered-dialect, --split-input-file and "
               "--no-implicit-module can go with it");
    settings_.AddTo(flags);
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    if (!pipeline_ || invocation.stock_command) {
      return absl::InvalidArgumentError(
          "no pipeline is given; write 'mlird check -p PIPELINE [FILE]'");
    }
    MLIRD_ASSIGN_OR_RETURN(v1::Job job, MakeJob(invocation));
    v1::CheckPipelineResponse answer;
    const auto send = [&](const v1::Job& sent) -> absl::StatusOr<v1::JobResult> {
      MLIRD_ASSIGN_OR_RETURN(answer, CheckPipeline(invocation.client, sent));
      return answer.result();
    };
    MLIRD_ASSIGN_OR_RETURN(v1::JobResult result,
                           SendUntilComplete(job, invocation.folder, -1, send));
    *answer.mutable_result() = std::move(result);
    if (invocation.json) {
      MLIRD_RETURN_IF_ERROR(invocation.console.PrintJson(answer));
    } else {
      PrintJobMessages(answer.result(), invocation.console);
      if (!answer.pipeline().empty())
        MLIRD_RETURN_IF_ERROR(invocation.console.Print(ForTerminal(answer.pipeline()) + "\n"));
    }
    return ExitCodeOf(answer.result());
  }

 private:
  absl::StatusOr<v1::Job> MakeJob(const Invocation& invocation) const {
    MLIRD_ASSIGN_OR_RETURN(const std::string pipeline,
                           ReadPipelineArgument(*pipeline_, invocation));
    v1::Job job;
    if (file_) {
      absl::StatusOr<v1::Job> read = ReadPipelineJob(*file_, pipeline, invocation.stock_flags,
                                                     invocation.folder, invocation.console.input);
      MLIRD_RETURN_IF_ERROR(AsUsageError(read.status()));
      job = *std::move(read);
    } else {
      job.set_pipeline(ValidUtf8(pipeline));
      for (const std::string& flag : invocation.stock_flags) job.add_flags(ValidUtf8(flag));
    }
    MLIRD_RETURN_IF_ERROR(settings_.ApplyTo(job, invocation.folder));
    return job;
  }

  std::optional<std::string> file_;
  std::optional<std::string> pipeline_;
  JobSettings settings_;
};

const CommandRegistration kRegistration({
    .name = "check",
    .summary = "Check a pipeline without running it, and print it as it would run",
    .examples = R"(  mlird check -p canonicalize,affine-loop-tile
  mlird check -p @lower.pipeline model.mlir)",
    .takes_job = true,
    .create = MakeCommand<CheckCommand>,
});

}  // namespace
}  // namespace mlird

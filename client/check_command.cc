#include "client/exit_codes.h"
#include "client/job_flags.h"
#include "client/output.h"
#include "client/render_result.h"
#include "lib/base/process.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/wire/fields.h"
#include "mlird/jobs.h"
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
    flags.List("--send", "PATH", &sent_, "Also send this file or folder");
    flags.Duration("--timeout", &timeout_, "Stop reading the input after this long, such as 2s");
    flags.Size("--memory", &memory_, "Stop reading the input at this much memory, such as 512M");
    flags.Switch("--no-cache", &no_cache_, "Never answer with a stored result");
    flags.Text("--toolchain", "NAME", &toolchain_,
               "The compiler to ask (default: MLIRD_TOOLCHAIN)");
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    if (!pipeline_ || invocation.stock_command) {
      return absl::InvalidArgumentError(
          "no pipeline is given; write 'mlird check -p PIPELINE [FILE]'");
    }
    MLIRD_ASSIGN_OR_RETURN(v1::Job job, MakeJob(invocation));
    Client client;
    MLIRD_ASSIGN_OR_RETURN(const v1::CheckPipelineResponse answer,
                           CheckPipeline(client, std::move(job)));
    if (invocation.json) {
      MLIRD_RETURN_IF_ERROR(PrintJson(answer));
    } else {
      PrintJobMessages(answer.result());
      if (!answer.pipeline().empty())
        MLIRD_RETURN_IF_ERROR(Print(ForTerminal(answer.pipeline()) + "\n"));
    }
    return ExitCodeOf(answer.result());
  }

 private:
  absl::StatusOr<v1::Job> MakeJob(const Invocation& invocation) const {
    MLIRD_ASSIGN_OR_RETURN(const std::string pipeline, ReadPipelineArgument(*pipeline_));
    v1::Job job;
    if (file_) {
      absl::StatusOr<v1::Job> read = MakePipelineJob(*file_, pipeline, invocation.stock_flags);
      MLIRD_RETURN_IF_ERROR(AsUsageError(read.status()));
      job = *std::move(read);
    } else {
      job.set_pipeline(ValidUtf8(pipeline));
      for (const std::string& flag : invocation.stock_flags) job.add_flags(ValidUtf8(flag));
    }
    for (const std::string& path : sent_)
      MLIRD_RETURN_IF_ERROR(AsUsageError(AttachFile(path, job)));
    if (timeout_ != absl::ZeroDuration()) *job.mutable_timeout() = ToProto(timeout_);
    job.set_memory_limit_bytes(memory_);
    job.set_no_cache(no_cache_);
    job.set_toolchain(ValidUtf8(toolchain_));
    return job;
  }

  std::optional<std::string> file_;
  std::optional<std::string> pipeline_;
  std::vector<std::string> sent_;
  std::string toolchain_ = GetEnvironment("MLIRD_TOOLCHAIN");
  absl::Duration timeout_;
  uint64_t memory_ = 0;
  bool no_cache_ = false;
};

const CommandRegistration kRegistration({
    .order = 70,
    .name = "check",
    .summary = "Check a pipeline without running it, and print it as it would run",
    .examples = R"(  mlird check -p canonicalize,affine-loop-tile
  mlird check -p @lower.pipeline model.mlir)",
    .takes_job = true,
    .create = MakeCommand<CheckCommand>,
});

}  // namespace
}  // namespace mlird

#include "mlird/compare.h"

#include "client/api/attacher.h"
#include "client/api/caller_process.h"
#include "client/compare/render.h"
#include "client/flags/emit_flags.h"
#include "client/flags/job_flags.h"
#include "client/render/exit_codes.h"
#include "client/render/result.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/job/command.h"
#include "lib/job/missed.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

class CompareCommand : public Command {
 public:
  void AddFlags(Flags& flags) override {
    job_flags_.AddFileAndLimitsTo(flags);
    flags.List("-p,--pipeline,--pass-pipeline", "PIPELINE", &pipelines_,
               "The passes to run, or @FILE. Give two to compare them on one compiler");
    flags.List("--toolchain", "NAME", &toolchains_, "A compiler. Give two to compare them");
    emit_flags_.AddTo(flags);
    flags.Switch("--diff", &whole_diffs_, "Print each diff whole, and not only its start");
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    const bool has_toolchains = toolchains_.size() == 2 && pipelines_.size() < 2 &&
                                std::ranges::count(toolchains_, "") == 0;
    if (!has_toolchains && (pipelines_.size() != 2 || toolchains_.size() > 1)) {
      return absl::InvalidArgumentError(
          "name two toolchains, as in '--toolchain default --toolchain mine', or two pipelines, as "
          "in '-p cse -p canonicalize'; 'mlird toolchains' lists the toolchains");
    }
    if (!pipelines_.empty()) job_flags_.SetPipeline(pipelines_[0]);
    // Sealed, so that neither run writes files over the other's, or over the user's.
    MLIRD_ASSIGN_OR_RETURN(v1::Job job, job_flags_.ReadJob(invocation, /*always_sealed=*/true));
    MLIRD_RETURN_IF_ERROR(emit_flags_.ApplyTo(job));
    job.clear_called_as();
    for (const std::string& toolchain : toolchains_) {
      job.set_toolchain(ToolchainField(toolchain));
      MLIRD_RETURN_IF_ERROR(CompleteJob(job, invocation));
    }
    MLIRD_ASSIGN_OR_RETURN(const v1::Comparison comparison,
                           has_toolchains ? CompareToolchains(invocation.client, std::move(job),
                                                              toolchains_[0], toolchains_[1])
                                          : WithSecondPipeline(std::move(job), invocation));
    MLIRD_RETURN_IF_ERROR(invocation.Answer(
        comparison,
        RenderComparison(comparison, whole_diffs_, invocation.console.OutputPainter())));
    if (comparison.runs(0).result().outcome() == v1::OUTCOME_OK) {
      // Both may lack the same file or variable.
      for (const v1::Diagnostic& warning :
           WarningsOfMissed(comparison.runs(0).result(), invocation.folder)) {
        invocation.console.PrintToError(ForTerminal("mlird: warning: " + warning.message() + "\n"));
      }
    }
    const int worse =
        std::max(ExitCodeOf(comparison.runs(0).result()), ExitCodeOf(comparison.runs(1).result()));
    if (worse >= kExitCrash) return worse;
    return comparison.agree() ? kExitOk : kExitCompileError;
  }

 private:
  absl::StatusOr<v1::Comparison> WithSecondPipeline(v1::Job job,
                                                    const Invocation& invocation) const {
    MLIRD_ASSIGN_OR_RETURN(const std::string text, ReadPipelineArgument(pipelines_[1], invocation));
    const std::array<std::string, 2> both = {job.pipeline(), ValidUtf8(text)};
    // The job gets the files that either one reads.
    for (const std::string& pipeline : both) {
      job.set_pipeline(pipeline);
      MLIRD_RETURN_IF_ERROR(
          AsUsageError(Attacher(job, invocation.folder).AttachNamed({kPipelineFlag + pipeline})));
      MLIRD_RETURN_IF_ERROR(CompleteJob(job, invocation));
    }
    return ComparePipelines(invocation.client, std::move(job), both[0], both[1]);
  }

  JobFlags job_flags_;
  EmitFlags emit_flags_;
  std::vector<std::string> pipelines_;
  std::vector<std::string> toolchains_;
  bool whole_diffs_ = false;
};

const CommandRegistration kRegistration({
    .name = "compare",
    .summary = "Run a job on two compilers or with two pipelines, and show where they part",
    .examples =
        R"(  mlird compare model.mlir -p @lower.pipeline --toolchain before --toolchain after
  mlird compare --toolchain mlir-19 --toolchain default -- mlir-opt model.mlir --canonicalize
  mlird compare model.mlir -p @lower.pipeline --emit=asm --toolchain before --toolchain after
  mlird compare model.mlir -p canonicalize -p 'canonicalize{top-down=false}'

It exits with 0 if they agree, with 1 if not, and with 3 or 4 if either crashes or meets a limit.)",
    .takes_job = true,
    .create = MakeCommand<CompareCommand>,
});

}  // namespace
}  // namespace mlird

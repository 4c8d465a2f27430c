#include <unistd.h>

#include "client/api/blobs.h"
#include "client/api/direct.h"
#include "client/api/job_files.h"
#include "client/commands/depfile.h"
#include "client/flags/emit_flags.h"
#include "client/flags/job_flags.h"
#include "client/render/exit_codes.h"
#include "client/render/result.h"
#include "lib/base/files.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/job/blobs.h"
#include "lib/report/crash_text.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

class CompileCommand : public Command {
 public:
  void AddFlags(Flags& flags) override {
    job_flags_.AddTo(flags);
    flags.Text("-o,--output", "FILE", &output_,
               "Write the result here, and only if the job succeeds");
    emit_flags_.AddTo(flags);
    depfile_.AddTo(flags);
    flags.Text("--reproducer", "FILE", &reproducer_,
               "If the job crashes, hangs or fails, write a file here that does so without mlird");
    flags.Text("--reuse-before", "PASS", &reuse_before_,
               "Start from the IR before this pass, even if an earlier build of the toolchain made "
               "it; PASS#2 is the second of that name");
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    const v1::Emit emit = emit_flags_.emit();
    const bool is_binary = emit == v1::EMIT_BYTECODE || emit == v1::EMIT_BC || emit == v1::EMIT_OBJ;
    const bool to_terminal =
        output_ == "-" && !invocation.json && isatty(invocation.console.output) != 0;
    if (is_binary && to_terminal) {
      return absl::InvalidArgumentError("--emit=" + emit_flags_.form() +
                                        " is not text; give -o FILE");
    }

    MLIRD_ASSIGN_OR_RETURN(v1::Job job, job_flags_.ReadJob(invocation, depfile_.wanted()));
    MLIRD_RETURN_IF_ERROR(emit_flags_.ApplyTo(job));
    job.set_reproduce_failure(!reproducer_.empty());
    job.set_reuse_before(ValidUtf8(reuse_before_));
    Descriptor spool;
    const auto send = [&](const v1::Job& sent) -> absl::StatusOr<v1::JobResult> {
      // JSON and a terminal get their output by way of memory.
      if (!BlobsOf(sent).empty() && (output_ != "-" || (!invocation.json && !to_terminal))) {
        MLIRD_ASSIGN_OR_RETURN(
            spool, CreateSpoolBeside(output_ == "-" ? "" : invocation.folder / output_));
        return CompileToSpool(invocation.client, sent, spool);
      }
      return invocation.shares_client ? invocation.client.Compile(sent)
                                      : CompileOnce(invocation.client, sent);
    };
    MLIRD_ASSIGN_OR_RETURN(v1::JobResult result, SendUntilComplete(job, invocation.folder,
                                                                   invocation.console.input, send));

    if (!invocation.json) PrintJobMessages(result, invocation.console);
    MLIRD_RETURN_IF_ERROR(KeepReturnedFiles(job, result, invocation));
    if (result.crash().reproducer().command_size() > 0) {
      MLIRD_RETURN_IF_ERROR(KeepReproducer(result.crash().reproducer(), invocation));
    }
    if (result.outcome() == v1::OUTCOME_OK) {
      MLIRD_RETURN_IF_ERROR(depfile_.Write(job, output_, job_flags_.PipelineFile(), invocation));
    }
    if (output_ != "-" && result.outcome() == v1::OUTCOME_OK) {
      MLIRD_RETURN_IF_ERROR(result.has_output_blob() ? AsWriteError(WriteFileAtomically(
                                                           invocation.folder / output_, spool))
                                                     : invocation.Save(output_, result.output()));
    }
    if (output_ == "-" && result.has_output_blob()) {
      MLIRD_RETURN_IF_ERROR(AsWriteError(CopyFile(spool.get(), invocation.console.output)));
    }
    result.clear_output_blob();
    // What a job printed before it died is no result.
    if (output_ != "-" || result.outcome() > v1::OUTCOME_FAILED) result.clear_output();
    MLIRD_RETURN_IF_ERROR(invocation.json ? invocation.console.PrintJson(result)
                                          : invocation.console.PrintContents(result.output()));
    return ExitCodeOf(result);
  }

 private:
  absl::Status KeepReproducer(const v1::Reproducer& reproducer,
                              const Invocation& invocation) const {
    if (!reproducer_.empty()) {
      MLIRD_RETURN_IF_ERROR(invocation.Save(reproducer_, reproducer.contents()));
    }
    if (invocation.json) return absl::OkStatus();
    invocation.console.PrintToError(
        reproducer_.empty() ? "mlird: note: --reproducer FILE saves the reproducer\n"
                            : ForTerminal("mlird: wrote the reproducer; to replay it, run\n  " +
                                          ReplayCommand(reproducer, reproducer_) + "\n"));
    return absl::OkStatus();
  }

  JobFlags job_flags_;
  std::string output_ = "-";
  std::string reproducer_;
  std::string reuse_before_;
  EmitFlags emit_flags_;
  Depfile depfile_;
};

const CommandRegistration kRegistration({
    .name = "compile",
    .summary = "Run a pass pipeline, or a stock command, and print the result",
    .examples = R"(  mlird compile model.mlir -p 'builtin.module(canonicalize,cse)'
  mlird compile model.mlir -p @lower.pipeline --emit=obj -O2 -o model.o
  mlird compile model.mlir --lower --emit=obj -o model.o
  mlird compile model.mlir -p @lower.pipeline --reproducer bug.mlir
  mlird compile model.mlir -p @lower.pipeline --toolchain mine --reuse-before my-pass
  mlird compile --timeout 2s -- mlir-opt model.mlir --canonicalize --cse
  mlird compile -- mlir-translate --mlir-to-llvmir lowered.mlir)",
    .takes_job = true,
    .create = MakeCommand<CompileCommand>,
});

}  // namespace
}  // namespace mlird

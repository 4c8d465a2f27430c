#include "client/render/why.h"

#include "absl/strings/str_cat.h"
#include "client/flags/emit_flags.h"
#include "client/flags/job_flags.h"
#include "client/render/result.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/wire/fields.h"
#include "mlird/why.h"

namespace mlird {
namespace {

std::string NothingToReport(const v1::WhyRequest& request, v1::Outcome outcome) {
  const std::string& op_name = request.op_name();
  if (outcome > v1::OUTCOME_FAILED) return "The job did not get far enough for a report.\n";
  if (!op_name.empty()) {
    return absl::StrCat("No '", OneLine(op_name), "' op is left. If there was one, `mlird blame ",
                        "--op ", ShellQuote(OneLine(op_name)), "` tells what removed it.\n");
  }
  if (outcome == v1::OUTCOME_FAILED) return "The job failed, but not for an unconverted op.\n";
  return absl::StrCat(
      "No op was left unconverted. For all that was tried on one kind of op, give --op NAME.\n",
      request.job().emit() < v1::EMIT_LLVM
          ? "For what keeps the module from LLVM IR, give --emit=llvm.\n"
          : "");
}

class WhyCommand : public Command {
 public:
  void AddFlags(Flags& flags) override {
    job_flags_.AddTo(flags);
    flags.Text("--op", "NAME", &op_name_,
               "Only ops of this name, with every pattern that any pass tried on them");
    flags.Choice("--emit", EmitForms(), &emit_,
                 "As for compile. From llvm on, a failed translation is explained too");
    flags.Number("--max-ops", 1, 2000, &max_ops_, "How many ops to describe (default: 100)");
    flags.Switch("--skip-other-passes", &skip_other_passes_,
                 "Do not look for a repair, or for passes that would remove the ops");
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    v1::WhyRequest request;
    MLIRD_ASSIGN_OR_RETURN(*request.mutable_job(),
                           job_flags_.MakeJob(invocation, /*always_sealed=*/true));
    request.mutable_job()->set_emit(ParseEmit(emit_).value_or(v1::EMIT_UNSPECIFIED));
    request.mutable_job()->set_no_output(true);
    request.set_op_name(ValidUtf8(op_name_));
    request.set_max_ops(max_ops_);
    request.set_skip_other_passes(skip_other_passes_);
    MLIRD_ASSIGN_OR_RETURN(v1::WhyResponse response, AskWhy(invocation.client, request));

    v1::JobResult& result = *response.mutable_result();
    result.clear_output();
    result.clear_files();
    if (invocation.json) {
      MLIRD_RETURN_IF_ERROR(invocation.console.PrintJson(response));
      return ExitCodeOf(result);
    }
    PrintJobMessages(result, invocation.console);
    if (!result.diagnostics().empty()) invocation.console.PrintToError("\n");
    if (response.report().kinds().empty()) {
      MLIRD_RETURN_IF_ERROR(invocation.console.Print(NothingToReport(request, result.outcome())));
    }
    MLIRD_RETURN_IF_ERROR(invocation.console.Print(
        RenderWhyReport(response.report(), invocation.console.OutputPainter())));
    return ExitCodeOf(result);
  }

 private:
  JobFlags job_flags_;
  std::string op_name_;
  std::string emit_;
  int64_t max_ops_ = 0;
  bool skip_other_passes_ = false;
};

const CommandRegistration kRegistration({
    .name = "why",
    .summary = "Say why ops were not converted or rewritten, and how to repair the pipeline",
    .examples = R"(  mlird why model.mlir -p convert-arith-to-emitc
  mlird why model.mlir -p canonicalize --op tensor.extract_slice
  mlird why model.mlir -p @lower.pipeline --emit=llvm
  mlird why -- mlir-translate --mlir-to-llvmir lowered.mlir)",
    .takes_job = true,
    .create = MakeCommand<WhyCommand>,
});

}  // namespace
}  // namespace mlird

#include "mlird/lower.h"

#include "absl/strings/str_cat.h"
#include "client/flags/job_flags.h"
#include "client/render/exit_codes.h"
#include "client/render/result.h"
#include "client/render/status_line.h"
#include "client/render/why.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

std::string Effort(const v1::LowerResponse& response) {
  return absl::StrCat(Counted(response.trials(), "trial", "trials"), " in ",
                      FormatElapsed(FromProto(response.elapsed())));
}

std::string RenderFailure(const v1::LowerResponse& response, const Painter& paint) {
  const bool has_ops = !response.report().kinds().empty();
  const bool has_culprit =
      !response.result().failed_pass().empty() || response.result().has_crash();
  // Where the report has the ops, the translation's complaint about the first adds nothing.
  std::string text = has_ops && !has_culprit ? "" : RenderJobMessages(response.result(), paint);
  // The input or the pipeline is at fault, as the messages say, and there was nothing to search.
  if (!has_ops && !has_culprit && response.result().outcome() == v1::OUTCOME_FAILED) return text;
  if (!text.empty() && has_ops) text += "\n";
  return absl::StrCat(
      text, RenderWhyReport(response.report(), paint), "mlird: ", paint(Color::kRed, "error: "),
      "no pipeline was found that takes the module to LLVM IR, after ", Effort(response),
      "\nmlird: note: what got furthest is ", OneLine(response.furthest_pipeline()), "\n");
}

class LowerCommand : public Command {
 public:
  void AddFlags(Flags& flags) override {
    job_flags_.AddTo(flags);
    flags.Duration("--budget", &budget_, "Stop searching after this long (default: 1m)");
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    v1::LowerRequest request;
    MLIRD_ASSIGN_OR_RETURN(*request.mutable_job(),
                           job_flags_.MakeJob(invocation, /*always_sealed=*/true));
    if (budget_ != absl::ZeroDuration()) *request.mutable_budget() = ToProto(budget_);
    MLIRD_ASSIGN_OR_RETURN(const v1::LowerResponse response, Search(invocation, request));

    const bool is_found = !response.pipeline().empty();
    if (!invocation.json)
      invocation.console.PrintToError(Remarks(response, invocation.console.ErrorPainter()));
    MLIRD_RETURN_IF_ERROR(
        invocation.Answer(response, is_found ? ForTerminal(response.pipeline()) + "\n" : ""));
    return is_found ? kExitOk : kExitCompileError;
  }

 private:
  static absl::StatusOr<v1::LowerResponse> Search(const Invocation& invocation,
                                                  const v1::LowerRequest& request) {
    StatusLine status(invocation.console);
    return Lower(invocation.client, request, [&](const v1::LowerResponse& so_far) {
      if (!invocation.json) status.Show("searching; " + Effort(so_far));
    });
  }

  static std::string Remarks(const v1::LowerResponse& response, const Painter& paint) {
    std::string text = response.pipeline().empty() ? RenderFailure(response, paint)
                                                   : RenderEdits(response.edits(), paint);
    for (const std::string& caveat : response.caveats()) {
      absl::StrAppend(&text, "mlird: ", paint(Color::kMagenta, "warning: "), OneLine(caveat), "\n");
    }
    if (response.out_of_time()) text += "mlird: note: the time ran out; --budget gives more\n";
    return text;
  }

  JobFlags job_flags_;
  absl::Duration budget_;
};

const CommandRegistration kRegistration({
    .name = "lower",
    .summary = "Find a pipeline that takes a module to LLVM IR, or repair one",
    .examples = R"(  mlird lower model.mlir > lower.pipeline
  mlird lower model.mlir -p @old.pipeline
  mlird lower --toolchain my-opt model.mlir)",
    .takes_job = true,
    .create = MakeCommand<LowerCommand>,
});

}  // namespace
}  // namespace mlird

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/commands/reports.h"
#include "client/flags/program_flags.h"
#include "client/render/audit.h"
#include "client/render/exit_codes.h"
#include "client/render/result.h"
#include "client/render/status_line.h"
#include "client/trace/line_diff.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/wire/fields.h"
#include "mlird/run.h"

namespace mlird {
namespace {

constexpr size_t kShownDiffLines = 60;

std::string RenderGuilty(const v1::BisectResponse& response, const Painter& paint) {
  const v1::GuiltyPass& guilty = response.guilty();
  std::string text = absl::StrCat(
      paint(Color::kBold, absl::StrCat("Pass ", guilty.pipeline_index() + 1, ", ",
                                       OneLine(guilty.pass_name()), ", changes the result")),
      ": ", OneLine(response.difference()), "\n", RenderDetail(response.detail(), paint));
  if (!guilty.symbol().empty())
    absl::StrAppend(&text, "function  @", OneLine(guilty.symbol()), "\n");
  if (!guilty.pattern().empty()) {
    absl::StrAppend(&text, "rewrite   ", OneLine(guilty.pattern()), " on ",
                    OneLine(guilty.op_name()));
    if (const v1::Location& place = guilty.location(); guilty.has_location()) {
      absl::StrAppend(&text, " at ", OneLine(place.file()), ":", place.line(), ":", place.column());
    }
    text += "\n";
  }
  if (guilty.before().empty() || guilty.after().empty()) return text;
  const std::string hunks = RenderHunks(guilty.before(), guilty.after(), paint);
  Lines lines = SplitLines(hunks);
  if (lines.size() > kShownDiffLines) {
    lines.resize(kShownDiffLines);
    lines.emplace_back("... --json has the whole function, before and after");
  }
  return absl::StrCat(text, "\n", absl::StrJoin(lines, "\n"), "\n");
}

std::string Render(const v1::BisectResponse& response, const Painter& paint) {
  if (response.has_guilty()) return RenderGuilty(response, paint);
  if (response.differs_from_itself()) {
    return absl::StrCat(paint(Color::kBold, "The program differs from itself"),
                        ": in a second run, ", OneLine(response.difference()), "\n",
                        RenderDetail(response.detail(), paint),
                        "It reads uninitialised memory, a clock or chance, or has a race. So no "
                        "pass can be blamed.\n");
  }
  if (response.reference_pipeline().empty()) return "";
  const std::string shared = OneLine(absl::StrJoin(response.shared_passes(), ", "));
  if (response.result().outcome() == v1::OUTCOME_OK) {
    return absl::StrCat(
        paint(Color::kGreen, "No pass changes the result."), "\n",
        shared.empty()
            ? ""
            : "A fault would not show in a pass that the reference needs too: " + shared + "\n");
  }
  if (!response.result().program_started()) return "";
  return absl::StrCat(
      "The program fails without the pipeline too",
      response.result().outcome() == v1::OUTCOME_TIMED_OUT ? "; --timeout gives it more time.\n"
                                                           : ".\n",
      shared.empty() ? ""
                     : "Either it is wrong itself, or a pass is that the reference needs too: " +
                           shared + "\n");
}

class BisectCommand : public Command {
 public:
  void AddFlags(Flags& flags) override {
    program_flags_.AddTo(flags);
    flags.Real("--tolerance", &tolerance_,
               "How far two floats may be apart, as a part of the larger (default: 1e-4)");
    flags.Real("--absolute-tolerance", &absolute_tolerance_,
               "And how much further, for those near zero (default: 1e-6)");
    flags.Text("-o,--output", "FILE", &output_,
               "Shrink the program, and write it here as a lit test");
    flags.Duration("--budget", &budget_, "Stop shrinking after this long (default: 5m)");
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    v1::BisectRequest request;
    MLIRD_RETURN_IF_ERROR(
        program_flags_.Fill(invocation, *request.mutable_job(), *request.mutable_call()));
    if (tolerance_) request.set_tolerance(*tolerance_);
    if (absolute_tolerance_) request.set_absolute_tolerance(*absolute_tolerance_);
    request.set_reduce(!output_.empty());
    if (budget_ != absl::ZeroDuration()) *request.mutable_budget() = ToProto(budget_);
    MLIRD_ASSIGN_OR_RETURN(const v1::BisectResponse response, Search(invocation, request));

    const Console& console = invocation.console;
    if (!invocation.json) PrintJobMessages(response.result(), console);
    MLIRD_RETURN_IF_ERROR(
        invocation.Answer(response, RenderBisection(response, console.OutputPainter())));
    if (!response.reduced().empty()) {
      MLIRD_RETURN_IF_ERROR(invocation.Save(output_, response.reduced()));
      console.PrintToError(absl::StrCat("mlird: wrote ", OneLine(output_), ", a lit test with ",
                                        response.reduced_ops(), " of ", response.original_ops(),
                                        " ops\n"));
    }
    return response.has_guilty() ? kExitCompileError : ExitCodeOf(response.result());
  }

 private:
  static absl::StatusOr<v1::BisectResponse> Search(const Invocation& invocation,
                                                   const v1::BisectRequest& request) {
    StatusLine status(invocation.console);
    return Bisect(invocation.client, request, [&](const std::string& progress) {
      if (!invocation.json) status.Show(progress);
    });
  }

  ProgramFlags program_flags_;
  std::optional<double> tolerance_;
  std::optional<double> absolute_tolerance_;
  std::string output_;
  absl::Duration budget_;
};

const CommandRegistration kRegistration({
    .name = "bisect",
    .summary = "Find the pass that changes what a program computes",
    .examples = R"(  mlird bisect test.mlir -p @lower.pipeline
  mlird bisect test.mlir -p @lower.pipeline -o bug.mlir
  mlird bisect model.mlir -p @tile.pipeline --entry forward --input x.npy --tolerance 1e-2

It exits with 0 if no pass changes the result, with 1 if one does, and with 6 if the program fails
or is unsteady without any.)",
    .takes_job = true,
    .create = MakeCommand<BisectCommand>,
});

}  // namespace

std::string RenderBisection(const v1::BisectResponse& response, const Painter& paint) {
  std::string text = Render(response, paint);
  for (const std::string& caveat : response.caveats())
    absl::StrAppend(&text, "\n", OneLine(caveat), "\n");
  return text;
}

}  // namespace mlird

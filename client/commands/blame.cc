#include <limits>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/commands/reports.h"
#include "client/flags/job_flags.h"
#include "client/render/diagnostic.h"
#include "client/render/result.h"
#include "client/trace/tree_rows.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/pipeline/syntax.h"
#include "lib/wire/fields.h"
#include "mlird/trace.h"

namespace mlird {
namespace {

constexpr size_t kLocationsShown = 3;

std::string Places(const v1::BlamedOps& ops) {
  std::vector<std::string> places;
  uint64_t unlisted = ops.count();
  std::string last_file;
  for (const v1::BlamedLocation& entry : ops.locations()) {
    if (places.size() == kLocationsShown) break;
    const v1::Location& place = entry.location();
    places.push_back(std::exchange(last_file, place.file()) == place.file()
                         ? absl::StrCat(place.line(), ":", place.column())
                         : OneLine(FormatLocation(place)));
    if (entry.count() > 1) absl::StrAppend(&places.back(), " (", entry.count(), ")");
    unlisted -= entry.count();
  }
  if (places.empty()) return "at no known location";
  return absl::StrCat("at ", absl::StrJoin(places, ", "),
                      unlisted == 0 ? "" : absl::StrCat(", and ", unlisted, " more"));
}

std::string RenderEntry(const v1::BlameEntry& entry, const Painter& paint) {
  const std::string cause =
      entry.pattern().empty() ? "outside patterns" : "by " + OneLine(QuoteList({entry.pattern()}));
  std::string text;
  const auto add = [&](const char* verb, Color color, const v1::BlamedOps& ops) {
    if (ops.count() == 0) return;
    absl::StrAppend(&text, "  ", paint(color, absl::StrCat(verb, " ", ops.count())), " ", cause,
                    "\n    ", paint(Color::kDim, Places(ops)), "\n");
  };
  add("created", Color::kGreen, entry.created());
  add("removed", Color::kRed, entry.removed());
  add("created and discarded", Color::kYellow, entry.temporary());
  return text;
}

std::string RenderCounts(const std::string& op_name, const v1::BlameResponse& response,
                         const Painter& paint) {
  std::string text = absl::StrCat(paint(Color::kBold, OneLine(op_name)), ": ",
                                  response.input_count(), " in the input");
  if (response.has_output_count())
    absl::StrAppend(&text, ", ", response.output_count(), " at the end");
  text += "\n";
  if (response.entries().empty()) text += "No pass that finished created or removed one.\n";
  std::string last_heading;
  for (const v1::BlameEntry& entry : response.entries()) {
    const std::string heading = absl::StrCat(
        paint(Color::kBold, OneLine(entry.pass_name())), " (",
        entry.started_by().empty() ? ""
                                   : absl::StrCat("started by ", OneLine(entry.started_by()), ", "),
        "pass ", entry.pipeline_index() + 1, " of the pipeline)\n");
    if (std::exchange(last_heading, heading) != heading) absl::StrAppend(&text, "\n", heading);
    text += RenderEntry(entry, paint);
  }
  return text;
}

std::string Count(const v1::TraceCount& entry) {
  return absl::StrCat(entry.count() == 1 ? "" : absl::StrCat(entry.count(), " "),
                      OneLine(entry.name()));
}

// Such as "2 cf.br, arith.addi".
std::string Counts(const google::protobuf::RepeatedPtrField<v1::TraceCount>& counts) {
  return absl::StrJoin(
      counts, ", ", [](std::string* text, const v1::TraceCount& entry) { *text += Count(entry); });
}

std::string RenderEvent(const v1::LineEvent& event, const Painter& paint) {
  std::string verb = paint(Color::kRed, "removed");
  if (event.kind() == v1::LINE_EVENT_KIND_BECAME) verb = paint(Color::kGreen, "became");
  if (event.kind() == v1::LINE_EVENT_KIND_GAVE) verb = paint(Color::kGreen, "gave rise to");
  if (event.kind() == v1::LINE_EVENT_KIND_CHANGED) verb = paint(Color::kYellow, "changed in place");
  if (event.kind() == v1::LINE_EVENT_KIND_REPLACED) verb = paint(Color::kYellow, "replaced by");
  std::string text =
      absl::StrCat("  ", Count(event.ops()), " ", verb, event.results().empty() ? "" : " ",
                   Counts(event.results()), "\n");
  if (event.pattern().empty()) return text;
  return absl::StrCat(text, "    ",
                      paint(Color::kDim, "by " + OneLine(ShortPatternName(event.pattern()))), "\n");
}

std::string RenderHistory(uint32_t line, const v1::BlameResponse& response, const Painter& paint) {
  const v1::LineHistory& history = response.history();
  std::string text =
      absl::StrCat(paint(Color::kBold, absl::StrCat(OneLine(history.file()), ":", line)), ": ",
                   Counts(history.ops()), "\n");
  if (history.events().empty()) text += "No pass that finished changed that.\n";
  uint32_t last_step = 0;
  for (const v1::LineEvent& event : history.events()) {
    if (std::exchange(last_step, event.step()) != event.step()) {
      const v1::Location& place = event.script_op().location();
      absl::StrAppend(
          &text, "\n", paint(Color::kBold, OneLine(event.pass_name())), " (step ", event.step(),
          place.line() == 0 ? "" : absl::StrCat(", ", OneLine(place.file()), ":", place.line()),
          ")\n");
    }
    text += RenderEvent(event, paint);
  }
  const char* when =
      response.result().outcome() == v1::OUTCOME_OK ? "at the end" : "when the job stopped";
  return absl::StrCat(text, "\n", paint(Color::kBold, when), ": ",
                      history.remaining().empty() ? "nothing" : Counts(history.remaining()), "\n");
}

}  // namespace

std::string RenderBlame(const v1::BlameOptions& options, const v1::BlameResponse& response,
                        const Painter& paint) {
  if (response.has_history()) return RenderHistory(options.line(), response, paint);
  const bool input_was_read =
      response.has_output_count() || response.input_count() > 0 || !response.entries().empty();
  return input_was_read ? RenderCounts(options.op_name(), response, paint) : "";
}

namespace {

class BlameCommand : public Command {
 public:
  void AddFlags(Flags& flags) override {
    job_flags_.AddTo(flags);
    flags.Text("--op", "NAME", &op_name_, "The op's full name, such as memref.alloc");
    flags.Number("--line", 1, std::numeric_limits<int32_t>::max(), &line_,
                 "Follow the ops that start on line N of the input");
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    if (line_ != 0 && !op_name_.empty()) {
      return absl::InvalidArgumentError("--op and --line ask different things; give one of them");
    }
    if (line_ == 0 && op_name_.find('.') == std::string::npos) {
      return absl::InvalidArgumentError(absl::StrCat(
          op_name_.empty() ? "no op is named" : absl::StrCat("'", op_name_, "' lacks its dialect"),
          "; write a full name, such as --op memref.alloc or --op func.return",
          op_name_.empty() ? ", or a line of the input with --line N" : ""));
    }
    v1::BlameRequest request;
    MLIRD_ASSIGN_OR_RETURN(*request.mutable_job(), job_flags_.MakeJob(invocation));
    request.mutable_job()->set_no_output(true);
    request.mutable_options()->set_op_name(ValidUtf8(op_name_));
    request.mutable_options()->set_line(line_);
    MLIRD_ASSIGN_OR_RETURN(v1::BlameResponse response, Blame(invocation.client, request));
    MLIRD_RETURN_IF_ERROR(KeepReturnedFiles(request.job(), response.result(), invocation));
    response.mutable_result()->clear_output();
    if (invocation.json) {
      MLIRD_RETURN_IF_ERROR(invocation.console.PrintJson(response));
    } else {
      MLIRD_RETURN_IF_ERROR(invocation.console.Print(
          RenderBlame(request.options(), response, invocation.console.OutputPainter())));
      PrintJobMessages(response.result(), invocation.console);
    }
    return ExitCodeOf(response.result());
  }

 private:
  JobFlags job_flags_;
  std::string op_name_;
  int64_t line_ = 0;
};

const CommandRegistration kRegistration({
    .name = "blame",
    .summary = "Name the passes and patterns that made and removed an op, by its name or its line",
    .examples = R"(  mlird blame model.mlir -p @lower.pipeline --op memref.alloc
  mlird blame model.mlir -p @lower.pipeline --line 120
  mlird blame --op arith.addi -- mlir-opt model.mlir --canonicalize --convert-arith-to-llvm)",
    .takes_job = true,
    .create = MakeCommand<BlameCommand>,
});

}  // namespace
}  // namespace mlird

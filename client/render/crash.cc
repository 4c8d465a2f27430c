#include "client/render/crash.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "lib/base/text.h"
#include "lib/report/crash_text.h"

namespace mlird {
namespace {

constexpr int kShownFrames = 16;

std::string FormatOp(const v1::Crash& crash) {
  std::string text = crash.op_name();
  if (!crash.op_symbol().empty())
    absl::StrAppend(&text, text.empty() ? "@" : " @", crash.op_symbol());
  if (const v1::Location& place = crash.op_location(); crash.has_op_location()) {
    absl::StrAppend(&text, " at ", place.file());
    if (place.line() != 0) absl::StrAppend(&text, ":", place.line(), ":", place.column());
  }
  return text;
}

}  // namespace

std::string RenderCrash(const v1::Crash& crash, const Painter& paint) {
  // An error has been shown as a diagnostic already.
  const bool is_error = crash.kind() == v1::CRASH_KIND_ERROR;
  std::string text = absl::StrCat(
      "mlird: ", is_error ? paint(Color::kCyan, "note: ") : paint(Color::kRed, "error: "),
      paint(Color::kBold, is_error ? "the job failed" : crash.message()), "\n");
  const auto add = [&](absl::string_view label, const std::string& value) {
    if (value.empty()) return;
    absl::StrAppend(&text, "  ", paint(Color::kDim, absl::StrFormat("%-12s", label)),
                    OneLine(value), "\n");
  };

  if (crash.stage() != v1::STAGE_UNSPECIFIED) add("in", FormatPlace(crash));
  add("within", absl::StrJoin(crash.enclosing_passes(), " > "));
  add("on", FormatOp(crash));
  add("pattern", crash.pattern());
  if (!is_error) add("signature", crash.signature());
  if (!crash.frames().empty()) {
    absl::StrAppend(&text, "  ", paint(Color::kDim, "stack"), "\n",
                    FormatFrames(crash, "    ", kShownFrames));
  }
  if (const v1::Reproducer& reproducer = crash.reproducer(); crash.has_reproducer()) {
    add("reproducer",
        (reproducer.verified() ? "verified: " : "not verified: ") + reproducer.description());
    add("command", ReplayCommand(reproducer));
    for (const v1::File& file : reproducer.files()) {
      if (!file.is_folder()) add("also reads", file.name());
    }
  }
  if (!crash.id().empty()) {
    add("stored as", absl::StrCat(crash.id(), "; see 'mlird crashes show ", crash.id(), "'"));
  }
  return text;
}

}  // namespace mlird

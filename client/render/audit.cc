#include "client/render/audit.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "lib/base/text.h"
#include "lib/report/crash_text.h"

namespace mlird {

std::string DescribeFinding(const v1::Finding& finding) {
  return OneLine(absl::StrCat(
      finding.pass_name().empty() ? "outside any pass" : "pass '" + finding.pass_name() + "'",
      finding.symbol().empty() ? "" : " on @" + finding.symbol(), ": ", finding.message()));
}

std::string RenderFindings(const v1::AuditResponse& response, const Painter& paint) {
  constexpr int kShownFrames = 8;
  std::string text;
  for (const v1::Finding& finding : response.findings()) {
    v1::Crash stack;
    *stack.mutable_frames() = finding.frames();
    absl::StrAppend(&text, paint(Color::kBold, DescribeFinding(finding)), "\n",
                    RenderDetail(finding.detail(), paint), FormatFrames(stack, "  ", kShownFrames));
  }
  for (const std::string& gap : response.gaps()) absl::StrAppend(&text, OneLine(gap), "\n");
  return text;
}

std::string RenderDetail(const std::string& detail, const Painter& paint) {
  std::string text;
  for (const absl::string_view line : absl::StrSplit(detail, '\n', absl::SkipEmpty())) {
    absl::StrAppend(&text, "  ",
                    absl::StartsWith(line, "- ")   ? paint(Color::kRed, line)
                    : absl::StartsWith(line, "+ ") ? paint(Color::kGreen, line)
                                                   : ForTerminal(line),
                    "\n");
  }
  return text;
}

}  // namespace mlird

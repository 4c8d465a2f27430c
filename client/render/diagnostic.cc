#include "client/render/diagnostic.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "lib/base/text.h"

namespace mlird {
namespace {

constexpr size_t kTabStop = 8;

std::string Label(v1::Severity severity, const Painter& paint) {
  switch (severity) {
    case v1::SEVERITY_WARNING:
      return paint(Color::kMagenta, "warning: ");
    case v1::SEVERITY_REMARK:
      return paint(Color::kBlue, "remark: ");
    case v1::SEVERITY_NOTE:
      return paint(Color::kCyan, "note: ");
    default:
      return paint(Color::kRed, "error: ");
  }
}

std::string ExpandTabs(absl::string_view line) {
  std::string expanded;
  for (const char c : line) {
    expanded.append(c == '\t' ? kTabStop - expanded.size() % kTabStop : 1, c == '\t' ? ' ' : c);
  }
  return expanded;
}

std::string Excerpt(const std::string& line, size_t column, const Painter& paint) {
  std::string text = ForTerminal(ExpandTabs(line)) + "\n";
  // Like LLVM, it does not guess how wide other characters are.
  if (column == 0 || !std::ranges::all_of(line, absl::ascii_isascii)) return text;
  const std::string indent(ExpandTabs(line.substr(0, column - 1)).size(), ' ');
  return absl::StrCat(text, indent, paint(Color::kGreen, "^"), "\n");
}

}  // namespace

std::string FormatLocation(const v1::Location& location) {
  return absl::StrCat(location.file(), ":", location.line(), ":", location.column());
}

std::string RenderDiagnostic(const v1::Diagnostic& diagnostic, const Painter& paint) {
  const std::string place =
      diagnostic.has_location() ? FormatLocation(diagnostic.location()) : "<unknown>:0";
  std::string text =
      absl::StrCat(paint(Color::kBold, place + ": "), Label(diagnostic.severity(), paint),
                   paint(Color::kBold, diagnostic.message()), "\n");
  if (diagnostic.has_source_line()) {
    text += Excerpt(diagnostic.source_line(), diagnostic.location().column(), paint);
  }
  for (const v1::Diagnostic& note : diagnostic.notes()) text += RenderDiagnostic(note, paint);
  return text;
}

}  // namespace mlird

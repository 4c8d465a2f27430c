#include "lib/job/pipeline_problems.h"

#include <algorithm>

#include "lib/wire/fields.h"

namespace mlird {
namespace {

constexpr size_t kMaxSourceLineBytes = 64 << 10;

v1::Diagnostic ToDiagnostic(const PipelineProblem& problem, std::string_view text) {
  constexpr v1::Severity kSeverities[] = {v1::SEVERITY_NOTE, v1::SEVERITY_WARNING,
                                          v1::SEVERITY_ERROR};
  const std::string_view before = text.substr(0, problem.offset);
  const size_t line_start = before.rfind('\n') + 1;
  std::string_view line = text.substr(line_start, text.find('\n', line_start) - line_start);
  while (line.ends_with('\r')) line.remove_suffix(1);

  v1::Diagnostic diagnostic;
  diagnostic.set_severity(kSeverities[static_cast<int>(problem.level)]);
  diagnostic.set_message(ValidUtf8(problem.message));
  diagnostic.mutable_location()->set_file("<pipeline>");
  diagnostic.mutable_location()->set_line(std::ranges::count(before, '\n') + 1);
  diagnostic.mutable_location()->set_column(before.size() - line_start + 1);
  if (!line.empty() && line.size() <= kMaxSourceLineBytes) {
    diagnostic.set_source_line(ValidUtf8(line));
  }
  return diagnostic;
}

}  // namespace

std::vector<v1::Diagnostic> ToDiagnostics(const std::vector<PipelineProblem>& problems,
                                          std::string_view text, const std::string& corrected) {
  std::vector<v1::Diagnostic> diagnostics;
  diagnostics.reserve(problems.size());
  for (const PipelineProblem& problem : problems)
    diagnostics.push_back(ToDiagnostic(problem, text));
  if (diagnostics.empty() || corrected.empty()) return diagnostics;
  v1::Diagnostic& note = *diagnostics.back().add_notes();
  note.set_severity(v1::SEVERITY_NOTE);
  note.set_message(ValidUtf8("corrected pipeline: " + corrected));
  *note.mutable_location() = diagnostics.back().location();
  return diagnostics;
}

}  // namespace mlird

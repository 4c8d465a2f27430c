#include "server/scheduler/stand_in/diagnostics.h"

#include <re2/re2.h>

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

using Lines = std::vector<absl::string_view>;

// A message that runs on for longer than this is left as text.
constexpr size_t kMaxLines = 100'000;
// The rest is left as text too, which takes far less memory.
constexpr size_t kMaxDiagnostics = 100'000;

const LazyRE2 kHeading = {
    .pattern_ = R"((?:<unknown>:0|(\S.*?):(\d+):(\d+)): (error|warning|remark|note): (.*))",
    .options_ = RE2::Latin1};

std::optional<v1::Diagnostic> ReadHeading(absl::string_view line) {
  std::string file;
  std::string row;
  std::string column;
  std::string severity;
  std::string message;
  if (!RE2::FullMatch({line.data(), line.size()}, *kHeading, &file, &row, &column, &severity,
                      &message)) {
    return std::nullopt;
  }
  v1::Diagnostic diagnostic;
  v1::Severity value = v1::SEVERITY_ERROR;
  v1::Severity_Parse("SEVERITY_" + absl::AsciiStrToUpper(severity), &value);
  diagnostic.set_severity(value);
  diagnostic.set_message(ValidUtf8(message));
  if (!file.empty()) {
    diagnostic.mutable_location()->set_file(ValidUtf8(file));
    diagnostic.mutable_location()->set_line(strtoul(row.c_str(), nullptr, 10));
    diagnostic.mutable_location()->set_column(strtoul(column.c_str(), nullptr, 10));
  }
  return diagnostic;
}

bool IsCaret(absl::string_view line) {
  return absl::EndsWith(line, "^") && line.find_first_not_of(' ') == line.size() - 1;
}

// Adds what belongs to a heading from the lines from `next` on, and returns the first line after.
size_t ReadRest(const Lines& lines, size_t next, v1::Diagnostic& diagnostic) {
  // The line before a caret is quoted source, which can look like anything.
  const auto is_source = [&](size_t at) { return at + 1 < lines.size() && IsCaret(lines[at + 1]); };
  const size_t last = std::min(lines.size() - 1, next + kMaxLines);
  size_t end = next;
  while (end < last && !is_source(end) && !ReadHeading(lines[end])) ++end;
  const bool has_caret = end < last && is_source(end);
  if (!has_caret) {
    // Only an op with regions shows by itself where it ends: at the first line that is not
    // indented.
    const bool has_op = absl::EndsWith(diagnostic.message(), "see current operation: ");
    const auto closes = [](absl::string_view line) { return absl::StartsWith(line, "})"); };
    const auto close = std::find_if(lines.begin() + next, lines.begin() + end, closes);
    end = has_op && close != lines.begin() + end ? close - lines.begin() + 1 : next;
  }
  for (; next < end; ++next) {
    *diagnostic.mutable_message() += "\n" + ValidUtf8(std::string(lines[next]));
  }
  // LLVM puts no caret under a line that is not ASCII.
  const bool has_wide_line = diagnostic.has_location() && end < last &&
                             !std::ranges::all_of(lines[end], absl::ascii_isascii) &&
                             !ReadHeading(lines[end]);
  if (!has_caret && !has_wide_line) return end;
  diagnostic.set_source_line(ValidUtf8(std::string(lines[end])));
  // The line comes with its tabs expanded, and so the caret's place would not be its column.
  if (has_caret && lines[end + 1].size() != diagnostic.location().column()) {
    const size_t spaces = std::min(lines[end].find_first_not_of(' '), lines[end].size());
    const size_t tabs = (lines[end + 1].size() - diagnostic.location().column()) / 7;
    if (tabs <= spaces / 8) diagnostic.mutable_source_line()->replace(0, 8 * tabs, tabs, '\t');
  }
  return end + (has_caret ? 2 : 1);
}

}  // namespace

std::vector<uint64_t> TakeOutDiagnostics(v1::JobResult& result) {
  std::vector<uint64_t> starts;
  if (result.error_output().empty()) return starts;
  const std::string text = std::exchange(*result.mutable_error_output(), {});
  google::protobuf::RepeatedPtrField<v1::Diagnostic> later;
  later.Swap(result.mutable_diagnostics());
  std::string& rest = *result.mutable_error_output();

  // The last of the lines is one that has no end, or is empty.
  const Lines lines = absl::StrSplit(text, '\n');
  v1::Diagnostic* takes_notes = nullptr;
  size_t at = 0;
  while (at + 1 < lines.size() && starts.size() < kMaxDiagnostics) {
    const absl::string_view line = lines[at++];
    std::optional<v1::Diagnostic> said = ReadHeading(line);
    if (!said) {
      rest.append(line.data(), line.size() + 1);
      takes_notes = nullptr;
      continue;
    }
    at = ReadRest(lines, at, *said);
    if (said->severity() == v1::SEVERITY_NOTE && takes_notes != nullptr) {
      *takes_notes->add_notes() = *std::move(said);
      continue;
    }
    said->set_error_output_offset(rest.size());
    starts.push_back(line.data() - text.data());
    takes_notes = result.add_diagnostics();
    *takes_notes = *std::move(said);
  }
  rest.append(text, lines[at].data() - text.data());
  for (v1::Diagnostic& said : later) {
    said.set_error_output_offset(rest.size());
    *result.add_diagnostics() = std::move(said);
  }
  return starts;
}

}  // namespace mlird

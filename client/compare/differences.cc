#include "client/compare/differences.h"

#include <array>
#include <map>

#include "absl/strings/str_cat.h"
#include "client/render/result.h"
#include "client/trace/line_diff.h"
#include "lib/base/mlir_text.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

// Signatures alone would not do: two builds of one pass need not have the same stack.
bool IsSameCrash(const v1::Crash& a, const v1::Crash& b) {
  if (a.kind() != b.kind() || a.signal() != b.signal()) return false;
  return a.signature() == b.signature() ||
         (!a.pass_name().empty() && a.pass_name() == b.pass_name() && a.pattern() == b.pattern());
}

bool IsSameOutcome(const v1::JobResult& a, const v1::JobResult& b) {
  if (a.outcome() != b.outcome()) return false;
  if (a.outcome() == v1::OUTCOME_CRASHED) return IsSameCrash(a.crash(), b.crash());
  return a.outcome() > v1::OUTCOME_CRASHED || a.exit_code() == b.exit_code();
}

// The server adds the patterns' reasons where a toolchain can give them, so they are no part of
// what the compiler says.
void DropAddedNotes(v1::Diagnostic& diagnostic) {
  if (!IsLegalizationFailure(diagnostic.message())) return;
  auto& notes = *diagnostic.mutable_notes();
  const auto is_mlirs = [](const v1::Diagnostic& note) { return IsMlirsOwnNote(note.message()); };
  notes.erase(std::find_if_not(notes.begin(), notes.end(), is_mlirs), notes.end());
}

// As text, which is all that some toolchains give.
std::string Messages(const v1::JobResult& result) {
  v1::JobResult said;
  *said.mutable_diagnostics() = result.diagnostics();
  for (v1::Diagnostic& diagnostic : *said.mutable_diagnostics()) DropAddedNotes(diagnostic);
  said.set_error_output(result.error_output());
  return RenderJobMessages(said, Painter(false));
}

v1::Difference Differ(v1::DifferenceKind kind, const std::string& a, const std::string& b) {
  v1::Difference difference;
  difference.set_kind(kind);
  const auto is_binary = [](const std::string& bytes) {
    return bytes.find('\0') != std::string::npos;
  };
  if (!is_binary(a) && !is_binary(b)) difference.set_diff(PlainDiff(a, b));
  if (difference.diff().empty()) {
    const auto first = std::ranges::mismatch(a, b).in1 - a.begin();
    difference.set_description(
        absl::StrCat(a.size(), " and ", b.size(), " bytes, which differ from byte ", first + 1));
  }
  return difference;
}

void AddFileDifferences(const v1::ComparedRun& a, const v1::ComparedRun& b,
                        std::vector<v1::Difference>& differences) {
  std::map<std::string, std::array<const v1::File*, 2>> files;
  for (const v1::File& file : a.result().files()) files[file.name()][0] = &file;
  for (const v1::File& file : b.result().files()) files[file.name()][1] = &file;
  for (const auto& [name, pair] : files) {
    const auto [of_a, of_b] = pair;
    v1::Difference difference;
    if (of_a == nullptr || of_b == nullptr) {
      difference.set_kind(v1::DIFFERENCE_KIND_FILE);
      difference.set_description("only " + (of_a != nullptr ? a : b).name() + " writes it");
    } else if (of_a->contents() != of_b->contents()) {
      difference = Differ(v1::DIFFERENCE_KIND_FILE, of_a->contents(), of_b->contents());
    } else {
      continue;
    }
    difference.set_file(ValidUtf8(name));
    differences.push_back(std::move(difference));
  }
}

}  // namespace

std::string PlainDiff(const std::string& a, const std::string& b) {
  return ValidUtf8(RenderHunks(a, b, Painter(false)));
}

std::string DescribeOutcome(const v1::JobResult& result) {
  const v1::Crash& crash = result.crash();
  const std::string place = crash.pass_name().empty() ? "" : " in pass " + crash.pass_name();
  switch (result.outcome()) {
    case v1::OUTCOME_OK:
      return "succeeds";
    case v1::OUTCOME_FAILED:
      return result.exit_code() == 1 ? "reports an error"
                                     : absl::StrCat("exits with ", result.exit_code());
    case v1::OUTCOME_CRASHED:
      return absl::StrCat("crashes", place, " (",
                          crash.signal().empty() ? crash.message() : crash.signal(), ")");
    case v1::OUTCOME_TIMED_OUT:
      return "times out" + place;
    default:
      return "runs out of memory" + place;
  }
}

std::vector<v1::Difference> FindDifferences(const v1::ComparedRun& a, const v1::ComparedRun& b) {
  const v1::JobResult& x = a.result();
  const v1::JobResult& y = b.result();
  std::vector<v1::Difference> differences;
  if (!IsSameOutcome(x, y)) {
    v1::Difference& outcome = differences.emplace_back();
    outcome.set_kind(v1::DIFFERENCE_KIND_OUTCOME);
    outcome.set_description(DescribeOutcome(x) == DescribeOutcome(y)
                                ? "they crash at different places"
                                : absl::StrCat(a.name(), " ", DescribeOutcome(x), ", and ",
                                               b.name(), " ", DescribeOutcome(y)));
  }
  if (std::max(x.outcome(), y.outcome()) > v1::OUTCOME_FAILED) return differences;

  if (const std::string of_a = Messages(x), of_b = Messages(y); of_a != of_b) {
    differences.push_back(Differ(v1::DIFFERENCE_KIND_DIAGNOSTICS, of_a, of_b));
  }
  // That a job which fails has no result goes without saying.
  const auto is_empty_failure = [](const v1::JobResult& result) {
    return result.outcome() == v1::OUTCOME_FAILED && result.output().empty() &&
           result.files().empty();
  };
  if (x.outcome() != y.outcome() && (is_empty_failure(x) || is_empty_failure(y))) {
    return differences;
  }
  if (x.output() != y.output()) {
    differences.push_back(Differ(v1::DIFFERENCE_KIND_OUTPUT, x.output(), y.output()));
  }
  AddFileDifferences(a, b, differences);
  return differences;
}

}  // namespace mlird

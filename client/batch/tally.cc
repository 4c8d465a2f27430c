#include "client/batch/tally.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "client/render/exit_codes.h"
#include "client/render/result.h"
#include "lib/base/text.h"
#include "lib/job/outcome.h"

namespace mlird {
namespace {

constexpr size_t kExamples = 5;
constexpr size_t kMaxLineBytes = 300;

void Join(const FinishedJob& job, JobGroup& group) {
  ++group.count;
  group.examples.emplace(job.index, OneLine(job.name, kMaxLineBytes));
  if (group.examples.size() > kExamples) group.examples.erase(std::prev(group.examples.end()));
}

std::string WholeReason(const v1::JobResult& result) {
  if (const v1::Crash& crash = result.crash(); result.has_crash()) {
    if (crash.pass_name().empty()) return crash.message();
    return absl::StrCat(crash.message(), ", in pass '", crash.pass_name(), "'");
  }
  const auto error =
      std::ranges::find(result.diagnostics(), v1::SEVERITY_ERROR, &v1::Diagnostic::severity);
  if (error != result.diagnostics().end()) return error->message();
  return result.error_output().substr(0, result.error_output().find('\n'));
}

}  // namespace

std::string BatchLabel(v1::Outcome outcome) {
  return outcome == v1::OUTCOME_UNSPECIFIED ? "not_done" : OutcomeLabel(outcome);
}

std::string FinishedJob::Label() const { return BatchLabel(outcome()); }

std::string FinishedJob::Reason() const {
  return result.ok() ? OneLine(WholeReason(*result), kMaxLineBytes)
                     : OneLine(result.status().message());
}

bool Tally::Add(const FinishedJob& job) {
  ++total_;
  // A newer server may know more outcomes.
  Join(job, by_outcome_[v1::Outcome_IsValid(job.outcome()) ? job.outcome() : 0]);
  exit_code_ = std::max(
      exit_code_, job.result.ok() ? ExitCodeOf(*job.result) : ExitCodeOf(job.result.status()));
  if (!job.result.ok()) return true;
  if (job.result->cached()) ++cached_;
  if (job.outcome() == v1::OUTCOME_OK && !job.result->output().empty()) ++unsaved_;
  if (!job.result->has_crash()) return true;

  const v1::Crash& crash = job.result->crash();
  CrashGroup& group = crashes_[crash.signature().empty() ? job.Reason() : crash.signature()];
  Join(job, group);
  if (group.count > 1) return false;
  group.signature = crash.signature();
  group.reason = job.Reason();
  group.id = crash.id();
  return true;
}

std::vector<CrashGroup> Tally::Crashes() const {
  std::vector<CrashGroup> groups;
  groups.reserve(crashes_.size());
  for (const auto& [key, group] : crashes_) groups.push_back(group);
  std::ranges::sort(groups, [](const CrashGroup& a, const CrashGroup& b) {
    return std::tie(b.count, a.examples) < std::tie(a.count, b.examples);
  });
  return groups;
}

}  // namespace mlird

#include "server/crashes/reduce/judge.h"

#include <re2/re2.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/wire/fields.h"
#include "server/crashes/report/triage.h"

namespace mlird {
namespace {

constexpr absl::Duration kQuickHang = absl::Milliseconds(100);
constexpr uint64_t kQuickBlowUpBytes = 256 * kMiB;
// A candidate for a crash that takes this much longer than the original has turned into a hang.
constexpr int kSlowdown = 5;
constexpr absl::Duration kLeastPatience = absl::Seconds(1);
// For a failure that does not come every time.
constexpr int kAttempts = 5;

bool IsLimit(v1::CrashKind kind) {
  return kind == v1::CRASH_KIND_TIME_LIMIT || kind == v1::CRASH_KIND_MEMORY_LIMIT ||
         kind == v1::CRASH_KIND_OUTPUT_LIMIT;
}

}  // namespace

v1::Job WithLimits(v1::Job job, const Limits& limits) {
  *job.mutable_timeout() = ToProto(limits.timeout);
  job.set_memory_limit_bytes(limits.memory_bytes);
  return job;
}

Goal::Goal(const v1::Crash& crash)
    : signature_(crash.signature()),
      kind_(crash.kind()),
      stage_(crash.stage()),
      pass_(crash.pass_name()) {}

absl::StatusOr<Goal> Goal::OfPattern(const std::string& pattern) {
  Goal goal;
  goal.pattern_ = std::make_shared<RE2>(pattern, RE2::Quiet);
  if (goal.pattern_->ok()) return goal;
  return absl::InvalidArgumentError(
      ValidUtf8(absl::StrCat("the pattern '", OneLine(pattern, 200), "' is no regular expression (",
                             OneLine(goal.pattern_->error(), 200),
                             "); put a backslash before a character that means itself")));
}

bool Goal::IsNear(const v1::JobResult& result) const {
  const v1::Crash& crash = result.crash();
  return result.has_crash() && !IsLimit(crash.kind()) && crash.stage() == stage_ &&
         crash.pass_name() == pass_;
}

bool Goal::IsMetBy(const v1::JobResult& result) const {
  if (is_wide_) return IsNear(result);
  if (pattern_ == nullptr) return result.has_crash() && result.crash().signature() == signature_;
  const auto matches = [&](absl::string_view text) {
    return RE2::PartialMatch({text.data(), text.size()}, *pattern_);
  };
  // Not notes: they quote the IR, in which a pattern would match for the wrong reason.
  for (const v1::Diagnostic& said : result.diagnostics()) {
    const std::string severity =
        absl::AsciiStrToLower(absl::StripPrefix(v1::Severity_Name(said.severity()), "SEVERITY_"));
    if (matches(said.message()) || matches(severity + ": " + said.message())) return true;
  }
  for (const absl::string_view line :
       absl::StrSplit(result.error_output(), '\n', absl::SkipEmpty())) {
    if (matches(line)) return true;
  }
  return false;
}

absl::StatusOr<bool> Judge::Meets(const Case& candidate, const Limits& limits, bool fresh) {
  ++trials_;
  absl::StatusOr<JobRun> run =
      runner_.Run(WithLimits(ToJob(candidate), limits), {.fresh_worker = fresh});
  // An edit may make a job that is too large or malformed.
  if (absl::IsInvalidArgument(run.status()) || absl::IsOutOfRange(run.status())) return false;
  MLIRD_RETURN_IF_ERROR(run.status());
  FillInCrash(*run);
  if (!goal_.IsMetBy(run->result)) return false;
  last_failure_ = std::move(run->result);
  return true;
}

absl::Status Judge::AllowForWildness(const Case& failing) {
  for (int attempt = 0; attempt < kAttempts && !IsLimit(goal_.kind()) && !goal_.is_wide();
       ++attempt) {
    MLIRD_ASSIGN_OR_RETURN(
        JobRun run, runner_.Run(WithLimits(ToJob(failing), limits_), {.fresh_worker = true}));
    FillInCrash(run);
    if (goal_.IsNear(run.result) && !goal_.IsMetBy(run.result)) goal_.Widen();
  }
  return absl::OkStatus();
}

bool Judge::Loosen() {
  const bool was_full =
      quick_.timeout == limits_.timeout && quick_.memory_bytes == limits_.memory_bytes;
  quick_.timeout = std::min(4 * quick_.timeout, limits_.timeout);
  quick_.memory_bytes = std::min(4 * quick_.memory_bytes, limits_.memory_bytes);
  return !was_full;
}

absl::StatusOr<bool> Judge::Calibrate(const Case& failing) {
  if (goal_.kind() == v1::CRASH_KIND_TIME_LIMIT) {
    quick_.timeout = std::min(kQuickHang, limits_.timeout);
  } else if (goal_.kind() == v1::CRASH_KIND_MEMORY_LIMIT) {
    quick_.memory_bytes = std::min(kQuickBlowUpBytes, limits_.memory_bytes);
  }
  for (int attempts = IsLimit(goal_.kind()) ? 1 : kAttempts; attempts > 0;) {
    const absl::Time start = absl::Now();
    MLIRD_ASSIGN_OR_RETURN(const bool met, Meets(failing, quick_, /*fresh=*/false));
    if (met && goal_.kind() != v1::CRASH_KIND_TIME_LIMIT) {
      quick_.timeout =
          std::min(limits_.timeout, kLeastPatience + kSlowdown * (absl::Now() - start));
    }
    if (met) return true;
    if (!Loosen()) --attempts;
  }
  return false;
}

absl::StatusOr<bool> Judge::Try(const Case& candidate) {
  MLIRD_ASSIGN_OR_RETURN(const bool met, Meets(candidate, quick_, /*fresh=*/false));
  if (!met || !careful_ || IsLimit(goal_.kind())) return met;
  return Meets(candidate, quick_, /*fresh=*/true);
}

absl::StatusOr<bool> Judge::Confirm(Case candidate) {
  candidate.input = ToReproducer(candidate).contents();
  for (int attempts = IsLimit(goal_.kind()) ? 1 : kAttempts; attempts > 0; --attempts) {
    MLIRD_ASSIGN_OR_RETURN(const bool met, Meets(candidate, limits_, /*fresh=*/true));
    if (met) return true;
  }
  return false;
}

void Judge::BeMoreCareful() {
  careful_ = true;
  Loosen();
}

absl::StatusOr<JobRun> Judge::RunHelper(const Case& helper) {
  Limits limits = quick_;
  limits.timeout = std::min(limits_.timeout, std::max(limits.timeout, kLeastPatience));
  return runner_.Run(WithLimits(ToJob(helper), limits));
}

bool Judge::TrialsAreProof() const { return !IsLimit(goal_.kind()); }

}  // namespace mlird

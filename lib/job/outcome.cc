#include "lib/job/outcome.h"

#include <sys/wait.h>
#include <sysexits.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "lib/base/mlir_text.h"
#include "lib/base/process.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

// Says better what happened than the wait status can.
void NameFailure(const FlightRecord& record, v1::JobResult& result) {
  const auto name = [&](v1::CrashKind kind, const std::string& message) {
    result.mutable_crash()->set_kind(kind);
    result.mutable_crash()->set_message(ValidUtf8(message));
  };
  const std::string text(absl::StripAsciiWhitespace(std::string(record.message.Get())));
  if (record.failure == Failure::kStackOverflow) {
    name(v1::CRASH_KIND_STACK_OVERFLOW, "the compiler died of a stack overflow");
  } else if (record.failure == Failure::kFreedMemory) {
    name(v1::CRASH_KIND_SIGNAL, "the compiler used memory that it had freed");
  } else if (record.failure == Failure::kFatalError) {
    name(v1::CRASH_KIND_FATAL_ERROR, "fatal error: " + text);
  } else if (record.failure == Failure::kAssertion) {
    name(v1::CRASH_KIND_ASSERTION, "assertion failed: " + text);
  } else if (record.failure == Failure::kFailedAllocation) {
    name(v1::CRASH_KIND_FAILED_ALLOCATION, "the compiler died of a failed allocation");
    result.set_outcome(v1::OUTCOME_OUT_OF_MEMORY);
  }
}

// A reader that has gone, as in `mlir-opt | head`, a full disk or a lack of threads is no fault of
// the compiler.
bool LackedResources(const ChildExit& exit) {
  if (exit.record->failure == Failure::kFatalError) {
    const std::string_view message = exit.record->message.Get();
    return message.starts_with(kOutputFailure) || message.starts_with(kThreadFailure);
  }
  return WIFSIGNALED(exit.wait_status) ? WTERMSIG(exit.wait_status) == SIGPIPE
                                       : WEXITSTATUS(exit.wait_status) == EX_IOERR;
}

}  // namespace

bool HasOutsideCause(const ChildExit& exit) {
  if (exit.stop != Stop::kNone) return exit.stop == Stop::kTime && exit.was_held_up;
  if (exit.returned || !WIFSIGNALED(exit.wait_status)) return false;
  if (exit.record->failure != Failure::kNone && exit.record->failure != Failure::kError)
    return exit.record->failure == Failure::kSentSignal;
  // No fault of a program raises one of these.
  constexpr int kSignals[] = {SIGKILL, SIGTERM, SIGINT,  SIGHUP,  SIGQUIT,
                              SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGXFSZ};
  return std::ranges::count(kSignals, WTERMSIG(exit.wait_status)) > 0;
}

void ClassifyOutcome(const ChildExit& exit, v1::JobResult& result) {
  const auto crash = [&](v1::Outcome outcome, v1::CrashKind kind, const std::string& message) {
    result.set_outcome(outcome);
    result.mutable_crash()->set_kind(kind);
    result.mutable_crash()->set_message(message);
  };
  if (exit.stop != Stop::kNone) result.set_exit_signal(SIGKILL);

  if (exit.stop == Stop::kTime) {
    crash(v1::OUTCOME_TIMED_OUT, v1::CRASH_KIND_TIME_LIMIT,
          "the job ran past its time limit of " + FormatElapsed(exit.limits.timeout) +
              (exit.was_held_up ? ", while it was stopped or waited for its input or output" : ""));
  } else if (exit.stop == Stop::kMemory) {
    crash(v1::OUTCOME_OUT_OF_MEMORY, v1::CRASH_KIND_MEMORY_LIMIT,
          "the job went past its memory limit of " + FormatSize(exit.limits.memory_bytes));
  } else if (exit.stop == Stop::kOutput) {
    crash(v1::OUTCOME_OUT_OF_MEMORY, v1::CRASH_KIND_OUTPUT_LIMIT,
          "the job wrote more than the output limit of " + FormatSize(exit.limits.output_bytes));
  } else if (!exit.returned && WIFSIGNALED(exit.wait_status)) {
    result.set_exit_signal(WTERMSIG(exit.wait_status));
    const std::string signal = SignalName(result.exit_signal());
    crash(v1::OUTCOME_CRASHED, v1::CRASH_KIND_SIGNAL,
          "the compiler died of " + signal +
              (HasOutsideCause(exit) ? ", which came from another process or the system" : ""));
    result.mutable_crash()->set_signal(signal);
  } else {
    result.set_exit_code(exit.returned.value_or(WEXITSTATUS(exit.wait_status)));
    if (!exit.returned && exit.record->at_work != 0 && exit.record->failure != Failure::kError) {
      crash(v1::OUTCOME_CRASHED, v1::CRASH_KIND_EXIT,
            absl::StrCat("the compiler called exit(", result.exit_code(), ")"));
    } else {
      result.set_outcome(result.exit_code() == 0 ? v1::OUTCOME_OK : v1::OUTCOME_FAILED);
    }
  }
  if (result.outcome() != v1::OUTCOME_CRASHED) return;
  if (LackedResources(exit)) {
    result.set_outcome(v1::OUTCOME_FAILED);
    result.clear_crash();
  } else {
    NameFailure(*exit.record, result);
  }
}

void BlameProgram(const ChildExit& exit, v1::JobResult& result) {
  result.set_program_started(true);
  if (result.crash().kind() == v1::CRASH_KIND_EXIT && result.exit_code() == 0) {
    result.set_outcome(v1::OUTCOME_OK);
    result.clear_crash();
  }
  if (!result.has_crash()) return;
  if (result.outcome() == v1::OUTCOME_CRASHED && !HasOutsideCause(exit)) {
    result.set_outcome(v1::OUTCOME_PROGRAM_FAILED);
  }
  absl::StrReplaceAll({{"the compiler ", "the program "}, {"the job ", "the program "}},
                      result.mutable_crash()->mutable_message());
}

std::string OutcomeLabel(v1::Outcome outcome) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::Outcome_Name(outcome), "OUTCOME_"));
}

}  // namespace mlird

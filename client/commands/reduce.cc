#include "mlird/reduce.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "client/flags/job_flags.h"
#include "client/render/exit_codes.h"
#include "client/render/result.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/report/crash_text.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

// Set by a signal handler too.
std::atomic<bool> stop_wanted = false;

// The first such signal ends the search, and a second the process.
void StopOnSignals() {
  struct sigaction action = {};
  action.sa_handler = [](int) { stop_wanted = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

// Such as "602 ops, 8 passes, 22.7 KiB".
std::string Describe(const v1::CaseSize& size) {
  std::vector<std::string> parts;
  if (size.ops() > 0) parts.push_back(Counted(size.ops(), "op", "ops"));
  if (size.passes() > 0) parts.push_back(Counted(size.passes(), "pass", "passes"));
  parts.push_back(FormatSize(size.bytes()));
  return absl::StrJoin(parts, ", ");
}

std::string Effort(const v1::Reduction& reduction) {
  return absl::StrCat(Counted(reduction.trials(), "trial", "trials"), " in ",
                      FormatElapsed(FromProto(reduction.elapsed())));
}

// One line that changes on a terminal, and a line every few seconds elsewhere.
class ProgressLine {
 public:
  explicit ProgressLine(const Console& console) : console_(console) {}

  void Show(const v1::ReduceResponse& response) {
    const v1::Reduction& reduction = response.reduction();
    if (next_ == absl::InfinitePast()) {
      const v1::Crash& crash = response.result().crash();
      console_.PrintToError(absl::StrCat(
          "mlird: reducing ", Describe(reduction.original()),
          crash.message().empty()
              ? ""
              : OneLine(absl::StrCat(": ", crash.message(), ", in ", FormatPlace(crash))),
          "\n"));
    }
    if (absl::Now() < next_) return;
    next_ = absl::Now() + (on_terminal_ ? absl::Milliseconds(50) : absl::Seconds(2));
    console_.PrintToError(absl::StrCat(on_terminal_ ? kErase : "",
                                       "mlird: ", Describe(reduction.reduced()), " after ",
                                       Effort(reduction), on_terminal_ ? "" : "\n"));
  }

  void Clear() const {
    if (on_terminal_ && next_ != absl::InfinitePast()) console_.PrintToError(kErase);
  }

 private:
  static constexpr char kErase[] = "\r\033[K";

  const Console console_;
  const bool on_terminal_ = isatty(console_.error) != 0;
  absl::Time next_ = absl::InfinitePast();
};

class ReduceCommand : public Command {
 public:
  void AddFlags(Flags& flags) override {
    job_flags_.AddTo(flags);
    flags.Text("-o,--output", "FILE", &output_,
               "Write the reproducer here, and keep it up to date during the search");
    flags.Text("--error", "REGEX", &pattern_,
               "Keep a diagnostic that matches this RE2 expression, in place of a crash");
    flags.Duration("--budget", &budget_,
                   "Stop searching after this long, with the best so far (default: 5m)");
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    if (pattern_ && pattern_->empty()) {
      return absl::InvalidArgumentError("--error is empty; give a part of the diagnostic");
    }
    v1::ReduceRequest request;
    MLIRD_ASSIGN_OR_RETURN(*request.mutable_job(), job_flags_.MakeJob(invocation));
    request.set_error_pattern(ValidUtf8(pattern_.value_or("")));
    if (budget_ != absl::ZeroDuration()) *request.mutable_budget() = ToProto(budget_);

    StopOnSignals();
    ProgressLine progress(invocation.console);
    const auto on_progress = [&](const v1::ReduceResponse& response) {
      best_ = response;
      SaveMeanwhile(invocation);
      if (!invocation.json) progress.Show(response);
    };
    const absl::StatusOr<v1::ReduceResponse> response =
        Reduce(invocation.client, request,
               {.on_progress = on_progress, .should_stop = [] { return stop_wanted.load(); }});
    progress.Clear();
    if (response.ok() && !response->has_reduction())
      return Decline(request.job(), *response, invocation);
    if (!best_.has_reduction()) {
      if (stop_wanted) return absl::CancelledError("interrupted before there was anything to keep");
      return response.status();
    }

    MLIRD_RETURN_IF_ERROR(Deliver(invocation));
    if (response.ok() || stop_wanted) return kExitOk;
    invocation.console.PrintError(response.status());
    return ExitCodeOf(response.status());
  }

 private:
  absl::Status Save(const Invocation& invocation) const {
    return invocation.Save(output_, best_.reduction().reproducer().contents());
  }

  // So that even a kill leaves something, and a file that cannot be written is noticed at once.
  void SaveMeanwhile(const Invocation& invocation) {
    std::error_code error;
    if (output_ == "-" || absl::Now() < next_save_ ||
        std::filesystem::is_other(invocation.folder / output_, error)) {
      return;
    }
    next_save_ = absl::Now() + absl::Seconds(1);
    if (!Save(invocation).ok()) stop_wanted = true;
  }

  absl::StatusOr<int> Decline(const v1::Job& job, const v1::ReduceResponse& response,
                              const Invocation& invocation) const {
    const v1::JobResult& result = response.result();
    if (invocation.json) {
      MLIRD_RETURN_IF_ERROR(invocation.console.PrintJson(response));
    } else {
      PrintJobMessages(result, invocation.console);
    }
    std::string why = "the job succeeds, so there is nothing to reduce";
    if (pattern_) {
      why = absl::StrCat("no diagnostic of the job matches --error ", ShellQuote(*pattern_));
    } else if (result.outcome() != v1::OUTCOME_OK) {
      why = "the job reports an error and does not crash; to reduce that, give --error REGEX";
    } else if (job.command().empty() && job.pipeline() == "any()") {
      why += "; give its pipeline with -p, for a reproducer too";
    }
    invocation.console.PrintError(absl::InvalidArgumentError(why));
    return result.outcome() == v1::OUTCOME_OK ? kExitUsage : ExitCodeOf(result);
  }

  absl::Status Deliver(const Invocation& invocation) const {
    const v1::Reduction& reduction = best_.reduction();
    const v1::Reproducer& reproducer = reduction.reproducer();
    if (output_ != "-") MLIRD_RETURN_IF_ERROR(Save(invocation));
    if (invocation.json) return invocation.console.PrintJson(best_);
    if (output_ == "-")
      MLIRD_RETURN_IF_ERROR(invocation.console.PrintContents(reproducer.contents()));

    std::string text = absl::StrCat("mlird: reduced ", Describe(reduction.original()), " to ",
                                    Describe(reduction.reduced()), "; ", Effort(reduction), "\n");
    if (reduction.state() == v1::REDUCTION_STATE_OUT_OF_TIME) {
      text += "mlird: note: the time ran out, so this is the best so far; --budget gives more\n";
    } else if (reduction.state() != v1::REDUCTION_STATE_FINISHED) {
      text += "mlird: note: the search was interrupted, so this is the best so far\n";
    }
    if (!reproducer.verified()) {
      absl::StrAppend(&text, "mlird: warning: not verified: ", reproducer.description(), "\n");
    }
    for (const v1::File& file : reproducer.files()) {
      if (!file.is_folder()) absl::StrAppend(&text, "mlird: note: it reads ", file.name(), "\n");
    }
    absl::StrAppend(&text, "mlird: to replay it, run\n  ",
                    ReplayCommand(reproducer, output_ == "-" ? "%s" : output_), "\n");
    invocation.console.PrintToError(ForTerminal(text));
    return absl::OkStatus();
  }

  JobFlags job_flags_;
  std::string output_ = "-";
  std::optional<std::string> pattern_;
  absl::Duration budget_;
  v1::ReduceResponse best_;
  absl::Time next_save_ = absl::InfinitePast();
};

const CommandRegistration kRegistration({
    .name = "reduce",
    .summary = "Shrink a crash, a hang or an error to a small reproducer",
    .examples = R"(  mlird reduce model.mlir -p @lower.pipeline -o bug.mlir
  mlird reduce model.mlir -p @lower.pipeline --error "failed to legalize operation 'tosa"
  mlird reduce --timeout 2s -o hang.mlir -- mlir-opt model.mlir --canonicalize --cse
  mlird reduce -- mlir-translate --mlir-to-llvmir lowered.mlir)",
    .takes_job = true,
    .create = MakeCommand<ReduceCommand>,
});

}  // namespace
}  // namespace mlird

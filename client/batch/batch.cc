#include "client/batch/batch.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "client/api/job_files.h"
#include "client/flags/job_flags.h"
#include "client/render/audit.h"
#include "lib/base/status_macros.h"
#include "lib/base/units.h"
#include "lib/job/notes.h"
#include "mlird/audit.h"

namespace mlird {
namespace {

// No job is started while those under way hold this much.
constexpr uint64_t kWindowBytes = 256 * kMiB;
// Each of these has already been tried for MLIRD_RETRY_TIME. One alone may be the job's own doing.
constexpr int kOutagesToGiveUp = 8;
// From the last thread to the first.
constexpr int kDoneSignal = SIGUSR1;

absl::Status KeepFiles(const BatchEntry& entry, const v1::Job& job, v1::JobResult& result,
                       const Invocation& invocation) {
  MLIRD_RETURN_IF_ERROR(KeepReturnedFiles(job, result, invocation));
  if (!entry.output.empty() && result.outcome() == v1::OUTCOME_OK) {
    std::error_code ignored;  // The write fails too, and says why.
    std::filesystem::create_directories((invocation.folder / entry.output).parent_path(), ignored);
    MLIRD_RETURN_IF_ERROR(invocation.Save(entry.output, result.output()));
  }
  if (!entry.output.empty() || result.outcome() > v1::OUTCOME_FAILED) result.clear_output();
  return absl::OkStatus();
}

void AddFindings(const v1::AuditResponse& audit, v1::JobResult& result) {
  const auto say = [&](v1::Severity severity, const std::string& message) {
    AddDiagnostic(severity, message, result);
  };
  for (const v1::Finding& finding : audit.findings()) {
    say(v1::SEVERITY_ERROR, DescribeFinding(finding));
    if (!finding.detail().empty()) say(v1::SEVERITY_NOTE, "\n" + finding.detail());
    if (result.outcome() == v1::OUTCOME_OK) result.set_outcome(v1::OUTCOME_FAILED);
  }
  for (const std::string& gap : audit.gaps()) say(v1::SEVERITY_WARNING, gap);
}

// Those that end a batch early, less any that the caller had ignored, as nohup does.
sigset_t AwaitedSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, kDoneSignal);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action = {};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&signals, number);
  }
  return signals;
}

class Batch {
 public:
  Batch(BatchPlan plan, const Invocation& invocation)
      : plan_(std::move(plan)), invocation_(invocation), working_(plan_.window) {}

  absl::StatusOr<int> Run() {
    const sigset_t signals = AwaitedSignals();
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    std::vector<std::jthread> threads(plan_.window);
    for (std::jthread& thread : threads) {
      thread = std::jthread([this, first = pthread_self()] {
        while (RunNext()) continue;
        if (--working_ == 0) pthread_kill(first, kDoneSignal);
      });
    }
    const bool shows_progress = isatty(invocation_.console.error) != 0;
    while (working_ > 0) {
      constexpr timespec kTick = {.tv_nsec = 100'000'000};
      const int number = sigtimedwait(&signals, nullptr, shows_progress ? &kTick : nullptr);
      if (number > 0 && number != kDoneSignal) DieOf(number);
      const absl::MutexLock lock(&report_mutex_);
      for (const auto& report : plan_.reports) report->ShowProgress(tally_);
    }
    const absl::MutexLock lock(&report_mutex_);
    MLIRD_RETURN_IF_ERROR(FinishReports());
    return tally_.exit_code();
  }

 private:
  // Returns false at the end of the batch.
  bool RunNext() {
    FinishedJob finished;
    std::optional<BatchEntry> entry;
    absl::StatusOr<v1::Job> job;
    uint64_t bytes = 0;
    {
      // One thread reads files at a time, so that the window is overdrawn by one job at most.
      const absl::MutexLock lock(&entries_mutex_);
      entry = plan_.entries->Next();
      if (!entry) return false;
      finished.index = next_index_++;
      finished.name = entry->name;
      const absl::Status outage = AwaitRoom();
      finished.skipped = !outage.ok();
      entry->error.Update(outage);
      job = entry->error.ok() ? plan_.make_job(*entry) : entry->error;
      bytes = job.ok() ? job->ByteSizeLong() : 0;
      const absl::MutexLock window_lock(&report_mutex_);
      bytes_under_way_ += bytes;
    }
    finished.result = job.ok() ? Compile(*entry, *job, finished.audit) : job.status();
    Report(finished, bytes);
    return true;
  }

  // Returns the reason if the service has been given up.
  absl::Status AwaitRoom() {
    const auto has_room = +[](uint64_t* bytes) { return *bytes < kWindowBytes; };
    const absl::MutexLock lock(&report_mutex_);
    report_mutex_.Await(absl::Condition(has_room, &bytes_under_way_));
    return outage_;
  }

  absl::StatusOr<v1::JobResult> Compile(const BatchEntry& entry, v1::Job& job,
                                        v1::AuditResponse& audit) {
    const auto send = [&](const v1::Job& sent) -> absl::StatusOr<v1::JobResult> {
      if (!plan_.audits) return invocation_.client.Compile(sent);
      MLIRD_ASSIGN_OR_RETURN(audit, Audit(invocation_.client, sent));
      return std::exchange(*audit.mutable_result(), {});
    };
    MLIRD_ASSIGN_OR_RETURN(v1::JobResult result,
                           SendUntilComplete(job, invocation_.folder, -1, send));
    const absl::ReaderMutexLock lock(&writing_mutex_);
    MLIRD_RETURN_IF_ERROR(KeepFiles(entry, job, result, invocation_));
    AddFindings(audit, result);
    return result;
  }

  void Report(const FinishedJob& job, uint64_t bytes) {
    const absl::MutexLock lock(&report_mutex_);
    bytes_under_way_ -= bytes;
    const absl::Status& status = job.result.status();
    if (status.ok()) outages_in_a_row_ = 0;
    if ((absl::IsUnavailable(status) || absl::IsUnauthenticated(status)) &&
        ++outages_in_a_row_ >= kOutagesToGiveUp) {
      outage_.Update(status);
    }
    const bool is_new = tally_.Add(job);
    for (const auto& report : plan_.reports) report->Add(job, is_new);
  }

  absl::Status FinishReports() ABSL_EXCLUSIVE_LOCKS_REQUIRED(report_mutex_) {
    absl::Status status;
    for (const auto& report : plan_.reports) status.Update(report->Finish(tally_));
    return status;
  }

  // The server ends the jobs under way when the connection closes.
  void DieOf(int number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    pthread_sigmask(SIG_UNBLOCK, &only, nullptr);  // A second one does not wait for the reports.
    const absl::MutexLock writing_lock(&writing_mutex_);
    const absl::MutexLock lock(&report_mutex_);
    FinishReports().IgnoreError();
    raise(number);
  }

  const BatchPlan plan_;
  const Invocation& invocation_;
  std::atomic<int> working_;

  // Guards `plan_.entries`.
  absl::Mutex entries_mutex_ ABSL_ACQUIRED_BEFORE(report_mutex_);
  uint64_t next_index_ ABSL_GUARDED_BY(entries_mutex_) = 0;

  // Shared by those who write results, so that a signal leaves no temporary file behind.
  absl::Mutex writing_mutex_ ABSL_ACQUIRED_BEFORE(report_mutex_);

  // Guards `plan_.reports`.
  absl::Mutex report_mutex_;
  Tally tally_ ABSL_GUARDED_BY(report_mutex_);
  uint64_t bytes_under_way_ ABSL_GUARDED_BY(report_mutex_) = 0;
  int outages_in_a_row_ ABSL_GUARDED_BY(report_mutex_) = 0;
  absl::Status outage_ ABSL_GUARDED_BY(report_mutex_);
};

}  // namespace

absl::StatusOr<int> RunBatch(BatchPlan plan, const Invocation& invocation) {
  MLIRD_RETURN_IF_ERROR(ClientOptions::FromEnvironment().status());  // Once, not for each job.
  return Batch(std::move(plan), invocation).Run();
}

}  // namespace mlird

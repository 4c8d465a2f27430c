// Threads. A job belongs to the thread of the call that brought it. That thread waits in the queue,
// sends the job to a child, and reads the child's events until it ends; no other thread touches the
// job's data. One watchdog thread enforces the limits of all children, by asking their worker to
// signal them, and each worker has a thread that notices its death. Where two locks are held, the
// watchdog's comes before the queue's.

#ifndef MLIRD_SERVER_SCHEDULER_RUNNER_H_
#define MLIRD_SERVER_SCHEDULER_RUNNER_H_

#include <functional>
#include <memory>
#include <string>

#include "lib/job/command.h"
#include "server/scheduler/queue.h"
#include "server/scheduler/run_options.h"
#include "server/scheduler/toolchains.h"
#include "server/scheduler/watchdog.h"

namespace mlird {

class JobRunner;

// How a job ended, for the log and the metrics. It holds none of the job's text.
struct JobSummary {
  // Zero for a job that was refused.
  uint64_t id = 0;
  std::string caller;
  // An OutcomeLabel(), "cancelled", "refused", or "lost" where mlird itself failed.
  std::string ending;
  absl::Duration queue_time;
  absl::Duration run_time;
  bool cached = false;
};

// The right to run children, one at a time, until this is destroyed. The first is the job itself;
// more can follow to explain it, without another wait in the queue. All are of the admitted job's
// toolchain, and of the build that ran the first. Not thread-safe.
class JobSlot {
 public:
  ~JobSlot();

  // Runs `job`, which is the admitted one or was made from it. A job that crashes is an answer.
  // Only a cancellation, or a failure to run the job, is an error.
  absl::StatusOr<JobRun> Run(const v1::Job& job, const RunOptions& options = {});

  // For a job from JobRunner::Receive(), which needs its turn before Run().
  absl::Status AwaitTurn();
  // See JobQueue::Ticket. The job then needs its turn again.
  bool StepAside() { return ticket_->StepAside(); }
  void GiveUpSlot() { ticket_->GiveUpSlot(); }
  // Ends the job with a result that another run made, and gives that this job's id and times.
  void Answer(v1::JobResult& result);

  // An error that says why, if the toolchain lacks `capability`.
  absl::Status Require(v1::Capability capability);
  // The process that would run `job` now.
  absl::StatusOr<Worker::Process> ProcessFor(const v1::Job& job);
  const v1::Toolchain& toolchain() const { return worker_->toolchain(); }

  uint64_t id() const { return ticket_->id(); }
  const Caller& caller() const { return caller_; }
  bool IsCancelled() const { return ticket_->IsCancelled(); }

 private:
  friend class JobRunner;

  JobSlot(JobRunner& runner, Caller caller, std::unique_ptr<JobQueue::Ticket> ticket,
          std::shared_ptr<Worker> worker);
  Worker& WorkerFor(Tool tool) const;
  absl::StatusOr<Worker::Process> ProcessFor(Tool tool);
  absl::Status CheckToolchain(const v1::Job& job, const RunOptions& options);
  bool MayVerifyAside(const v1::Job& job, const RunOptions& options) const;
  absl::StatusOr<JobRun> RunWithRetries(const v1::Job& job, const RunOptions& options,
                                        bool verify_aside);
  // Sets `may_repeat` to whether running the job again after an error would do no harm.
  absl::StatusOr<JobRun> RunChild(WorkerProcess& process, const v1::Job& job,
                                  const RunOptions& options, bool verify_aside, bool& may_repeat);

  JobRunner& runner_;
  const Caller caller_;
  const std::unique_ptr<JobQueue::Ticket> ticket_;
  const std::shared_ptr<Worker> worker_;
  // That of `worker_`, from the first child on.
  Worker::Process process_;
  absl::Time start_ = absl::Now();
  std::string ending_;
  bool cached_ = false;
};

// Thread-safe. Runs in the server.
class JobRunner {
 public:
  struct Options {
    int64_t slots = 1;
    Limits limits;
    // Those that no job has can verify for one.
    int64_t cores = 1;
    Toolchains::Options toolchains;
    std::function<void(const JobSummary&)> on_job_ended = [](const JobSummary&) {};
  };

  explicit JobRunner(Options options);

  // Checks the job and its caller's rights, and waits for its turn.
  absl::StatusOr<std::unique_ptr<JobSlot>> Admit(const v1::Job& job, const Call& call);

  // The same without the wait, for a job that the cache may answer.
  absl::StatusOr<std::unique_ptr<JobSlot>> Receive(const v1::Job& job, const Call& call);

  const Limits& limits() const { return options_.limits; }
  JobQueue& queue() { return queue_; }
  Toolchains& toolchains() { return toolchains_; }

 private:
  friend class JobSlot;

  absl::Status Check(const v1::Job& job, const Caller& caller) const;
  absl::StatusOr<std::unique_ptr<JobSlot>> MakeSlot(const v1::Job& job, const Call& call);
  int64_t IdleCores() const;

  const Options options_;
  JobQueue queue_;
  Toolchains toolchains_;
  Watchdog watchdog_;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_RUNNER_H_

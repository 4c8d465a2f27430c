#ifndef MLIRD_SERVER_SCHEDULER_RUNNER_H_
#define MLIRD_SERVER_SCHEDULER_RUNNER_H_

#include "server/scheduler/compiler.h"
#include "server/scheduler/job_blobs.h"
#include "server/scheduler/run_options.h"
#include "server/scheduler/scheduler.h"

namespace mlird {

// Whether the job makes sense, is within the limits, and is one that this caller may run.
absl::Status CheckJob(const v1::Job& job, const Caller& caller, const Limits& limits);

// Runs children, one at a time, in the slot of a job that the engine has let in: the job itself,
// and trials that explain it, without another wait in the queue. All have that job's caller and
// compiler. Not thread-safe. Runs in the server.
class JobRunner {
 public:
  JobRunner(Scheduler& scheduler, JobQueue::Ticket& ticket, Compiler& compiler)
      : scheduler_(scheduler), ticket_(ticket), compiler_(compiler) {}

  // A job that crashes is an answer. Only a cancellation, or a failure to run the job, is an error.
  absl::StatusOr<JobRun> Run(const v1::Job& job, const RunOptions& options = {});

  // For a case that has to hold all that it reads. OutOfRange past the limit of a request.
  absl::StatusOr<std::string> Read(const v1::Blob& blob);

  absl::Status Require(v1::Capability capability) { return compiler_.Require(capability); }
  const Limits& limits() const { return scheduler_.limits; }
  Compiler& compiler() { return compiler_; }
  const v1::Toolchain& toolchain() const { return compiler_.toolchain(); }
  uint64_t id() const { return ticket_.id(); }
  const Caller& caller() const { return ticket_.caller(); }
  bool IsCancelled() const { return ticket_.IsCancelled(); }
  bool has_started_a_child() const { return has_started_a_child_; }

 private:
  // kAsItIs is without the compiler's probes, and kOwnWorker is mlird's tool in its place.
  enum class Way { kUsual, kAsItIs, kOwnWorker };

  absl::Status CheckToolchain(const v1::Job& job, const RunOptions& options);
  absl::StatusOr<JobRun> RunInBestWay(const v1::Job& job, const RunOptions& options);
  absl::StatusOr<JobRun> RunWithRetries(const v1::Job& job, const RunOptions& options, Way way);

  Scheduler& scheduler_;
  JobQueue::Ticket& ticket_;
  Compiler& compiler_;
  JobBlobs blobs_{scheduler_.blobs, ticket_};
  bool has_started_a_child_ = false;
  // An error once a child was ended from outside, for that was meant for the whole job.
  absl::Status ended_;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_RUNNER_H_

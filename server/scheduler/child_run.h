#ifndef MLIRD_SERVER_SCHEDULER_CHILD_RUN_H_
#define MLIRD_SERVER_SCHEDULER_CHILD_RUN_H_

#include "server/scheduler/job_blobs.h"
#include "server/scheduler/run_options.h"
#include "server/scheduler/scheduler.h"

namespace mlird {

// One job in one child, from the fork to its result. Not thread-safe. Runs in the server.
struct ChildRun {
  absl::StatusOr<JobRun> Run();

  Scheduler& scheduler;
  JobQueue::Ticket& ticket;
  JobBlobs& blobs;
  WorkerProcess& process;
  const v1::Toolchain& toolchain;
  const v1::Job& job;
  const RunOptions& options;
  // After an error: whether running the job again would do no harm.
  bool may_repeat = true;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_CHILD_RUN_H_

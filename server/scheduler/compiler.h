#ifndef MLIRD_SERVER_SCHEDULER_COMPILER_H_
#define MLIRD_SERVER_SCHEDULER_COMPILER_H_

#include <memory>

#include "server/scheduler/supervisor.h"

namespace mlird {

// The toolchain of one job. From Pin() on it stays with one build, so that the job's replays are of
// the compiler that failed, even after a rebuild. Not thread-safe. Runs in the server.
class Compiler {
 public:
  Compiler(std::shared_ptr<Supervisor> opt, Supervisor& translate,
           Supervisor::IsCancelled is_cancelled)
      : opt_(std::move(opt)), translate_(translate), is_cancelled_(std::move(is_cancelled)) {}

  // The worker that would run `job` now. It is started if need be.
  absl::StatusOr<Supervisor::Process> WorkerFor(const v1::Job& job);

  // The same, for a job that is about to run. A `fresh` one is started just for it.
  absl::StatusOr<Supervisor::Process> Pin(const v1::Job& job, bool fresh);

  // An error that says why, if the toolchain lacks `capability`.
  absl::Status Require(v1::Capability capability);

  Supervisor& SupervisorOf(Tool tool) const { return tool == Tool::kOpt ? *opt_ : translate_; }
  const v1::Toolchain& toolchain() const { return opt_->toolchain(); }

 private:
  absl::StatusOr<Supervisor::Process> WorkerFor(Tool tool);

  const std::shared_ptr<Supervisor> opt_;
  Supervisor& translate_;
  const Supervisor::IsCancelled is_cancelled_;
  Supervisor::Process pinned_;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_COMPILER_H_

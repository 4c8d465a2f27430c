#ifndef MLIRD_SERVER_SCHEDULER_COMPILER_H_
#define MLIRD_SERVER_SCHEDULER_COMPILER_H_

#include <memory>

#include "server/scheduler/toolchains.h"

namespace mlird {

// The toolchain of one job. From Pin() on it stays with one build, so that the job's replays are of
// the compiler that failed, even after a rebuild. A job for mlir-translate or mlir-runner goes to
// the one beside the toolchain's program, and so does a job for mlir-opt where that program is no
// *-opt. Not thread-safe. Runs in the server.
class Compiler {
 public:
  Compiler(std::shared_ptr<Supervisor> main, const Toolchains& toolchains,
           Supervisor::IsCancelled is_cancelled)
      : main_(std::move(main)), toolchains_(toolchains), is_cancelled_(std::move(is_cancelled)) {}

  // The worker that would run `job` now. It is started if need be.
  absl::StatusOr<Supervisor::Process> WorkerFor(const v1::Job& job);

  // The same, for a job that is about to run. A `fresh` one is started just for it.
  absl::StatusOr<Supervisor::Process> Pin(const v1::Job& job, bool fresh);

  // That of the worker. It lives as long as this does.
  absl::StatusOr<Supervisor*> SupervisorOf(const v1::Job& job);

  // An error that says why, if the toolchain lacks `capability`.
  absl::Status Require(v1::Capability capability);

  const v1::Toolchain& toolchain() const { return main_->toolchain(); }

 private:
  absl::StatusOr<Supervisor::Process> WorkerOf(Supervisor& supervisor);
  absl::StatusOr<Supervisor*> Companion(Tool tool);

  const std::shared_ptr<Supervisor> main_;
  const Toolchains& toolchains_;
  const Supervisor::IsCancelled is_cancelled_;
  std::map<Tool, std::shared_ptr<Supervisor>> beside_;
  Supervisor::Process pinned_;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_COMPILER_H_

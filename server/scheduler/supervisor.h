#ifndef MLIRD_SERVER_SCHEDULER_SUPERVISOR_H_
#define MLIRD_SERVER_SCHEDULER_SUPERVISOR_H_

#include <functional>
#include <memory>
#include <string>

#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "lib/base/thread.h"
#include "lib/job/command.h"
#include "server/scheduler/worker_process.h"

namespace mlird {

inline constexpr char kDefaultToolchain[] = "default";

// One program of a toolchain. Its process is started on first use, and again when it dies or its
// files change. An older process lives as long as a job holds it. Thread-safe. Runs in the server.
class Supervisor {
 public:
  using Process = std::shared_ptr<WorkerProcess>;
  using IsCancelled = std::function<bool()>;

  // How a program has a capability. kThroughOpt is by the *-opt beside a compiler that is none.
  enum class Support { kOwn, kThroughFlags, kThroughOpt, kNone };

  Supervisor(v1::Toolchain toolchain, Tool tool, std::string program);
  ~Supervisor();

  // The process that runs what is on disk now.
  absl::StatusOr<Process> Current(const IsCancelled& is_cancelled = [] { return false; })
      ABSL_LOCKS_EXCLUDED(mutex_);
  // One for the caller alone, with an address layout of its own.
  absl::StatusOr<Process> StartAnother(const IsCancelled& is_cancelled) const;
  // Null if there is none. It never waits.
  Process Running() const ABSL_LOCKS_EXCLUDED(mutex_);

  // Where no process is running, it asks one that it starts just for this.
  v1::ToolchainStatus Describe(const IsCancelled& is_cancelled) const;
  // `process` is one of its own.
  Support SupportFor(const WorkerProcess& process, v1::Capability capability) const;

  const v1::Toolchain& toolchain() const { return toolchain_; }
  bool is_default() const { return toolchain_.name() == kDefaultToolchain; }
  Tool tool() const { return tool_; }
  const std::string& program() const { return program_; }
  // How often its process died.
  int restarts() const ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  void Supervise() ABSL_LOCKS_EXCLUDED(mutex_);

  const v1::Toolchain toolchain_;
  const Tool tool_;
  const std::string program_;
  mutable absl::Mutex mutex_;
  Process process_ ABSL_GUARDED_BY(mutex_);
  bool is_starting_ ABSL_GUARDED_BY(mutex_) = false;
  absl::CondVar started_;
  int restarts_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Notification stopping_;
  // Without it, a dead process is replaced only when a job needs one.
  Thread supervisor_{[this] { Supervise(); }};
};

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_SUPERVISOR_H_

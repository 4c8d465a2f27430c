#ifndef MLIRD_LIB_SCHEDULER_WORKER_H_
#define MLIRD_LIB_SCHEDULER_WORKER_H_

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "lib/base/descriptor.h"

namespace mlird {

// The server's ends of a child that waits for its job. Destroying this kills the child.
struct ChildProcess {
  pid_t pid = 0;
  Descriptor leash;
  Descriptor channel;
  Descriptor flight_record;
};

// A worker's parent process, started on first use and again whenever it dies. While jobs keep
// coming, it has a spare child forked and sealed ahead, so that a job waits for neither.
// Thread-safe. Runs in the server.
class Worker {
 public:
  struct Info {
    // Zero while there is no process.
    pid_t pid = 0;
    int restarts = 0;
    std::string mlir_version;
    // Why its children are not sealed by the kernel, or empty if they are.
    std::string seal_error;
  };

  explicit Worker(std::string program) : program_(std::move(program)) {}
  ~Worker();

  // Starts the process if there is none. The error has what it printed.
  absl::Status Start() ABSL_LOCKS_EXCLUDED(mutex_);

  absl::StatusOr<ChildProcess> TakeChild(bool sealed) ABSL_LOCKS_EXCLUDED(mutex_);

  // Asks for a child for a later TakeChild(), and does not wait for it.
  void ForkSpare(bool sealed) ABSL_LOCKS_EXCLUDED(mutex_);

  const std::string& program() const { return program_; }
  Info info() const ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  struct Spare {
    ChildProcess child;
    bool sealed;
    absl::Time forked;
  };

  absl::Status EnsureRunning() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<ChildProcess> RequestChild(bool sealed) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Supervise() ABSL_LOCKS_EXCLUDED(mutex_);

  const std::string program_;
  mutable absl::Mutex mutex_;
  // The parent sends nothing after its greeting, so this turns readable only when it dies.
  Descriptor control_ ABSL_GUARDED_BY(mutex_);
  Info info_ ABSL_GUARDED_BY(mutex_);
  std::vector<Spare> spares_ ABSL_GUARDED_BY(mutex_);
  absl::Notification stopping_;
  std::thread supervisor_{[this] { Supervise(); }};
};

}  // namespace mlird

#endif  // MLIRD_LIB_SCHEDULER_WORKER_H_

#ifndef MLIRD_SERVER_SCHEDULER_WORKER_PROCESS_H_
#define MLIRD_SERVER_SCHEDULER_WORKER_PROCESS_H_

#include <sys/types.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "lib/base/descriptor.h"
#include "lib/wire/zygote_protocol.h"
#include "mlird/internal/child.pb.h"
#include "server/scheduler/loaded_code.h"

namespace mlird {

struct KeptCatalog;
struct Launch;

// The server's ends of a child that waits for its job. Destroying this kills the child.
struct ChildProcess {
  // The child's worker sends it. These two resume a worker that somebody has stopped.
  void Signal(int32_t signal) const;
  // Whether the worker has said something on the leash, or is gone, within `patience`.
  bool AwaitWorker(absl::Duration patience) const;

  pid_t worker = 0;
  pid_t pid = 0;
  Descriptor leash;
  Descriptor channel;
  Descriptor flight_record;
};

// A worker's parent, from its start until this is destroyed. While jobs keep coming, it has a spare
// child forked and sealed ahead, so that a job waits for neither. Thread-safe. Runs in the server.
class WorkerProcess {
 public:
  // Starts `program` with the toolchain's plugins. The error has what it printed.
  static absl::StatusOr<std::unique_ptr<WorkerProcess>> Start(
      const std::string& program, const v1::Toolchain& toolchain,
      const std::function<bool()>& is_cancelled);
  ~WorkerProcess();

  absl::StatusOr<ChildProcess> TakeChild(Sealing sealing) ABSL_LOCKS_EXCLUDED(mutex_);

  // Asks for a child for a later TakeChild(), and does not wait for it.
  void ForkSpare(Sealing sealing) ABSL_LOCKS_EXCLUDED(mutex_);
  void DropSpares(absl::Time forked_before) ABSL_LOCKS_EXCLUDED(mutex_);

  // The same program without its probes, started on first use, for what those lack.
  absl::StatusOr<std::shared_ptr<WorkerProcess>> AsItIs(const std::string& program,
                                                        const v1::Toolchain& toolchain,
                                                        const std::function<bool()>& is_cancelled)
      ABSL_LOCKS_EXCLUDED(mutex_);
  KeptCatalog& kept_catalog() const { return *kept_catalog_; }

  pid_t pid() const { return pid_; }
  bool IsDead() const;
  // With mlird::worker. Any other program is forked just before its main.
  bool is_linked() const { return is_linked_; }
  // Whether it has no probes and no tasks.
  bool is_as_is() const { return is_as_is_; }
  bool is_opt_tool() const { return is_opt_tool_; }
  bool Has(v1::Capability capability) const;
  const internal::WorkerHello& hello() const { return hello_; }
  std::shared_ptr<const LoadedCode> code() const { return code_; }

 private:
  struct Spare {
    ChildProcess child;
    Sealing sealing;
    absl::Time forked;
  };

  static absl::StatusOr<std::unique_ptr<WorkerProcess>> Start(
      const std::string& program, const v1::Toolchain& toolchain, const Launch& launch,
      absl::Time start, const std::function<bool()>& is_cancelled);
  WorkerProcess(pid_t pid, Descriptor control, const Launch& launch, internal::WorkerHello hello,
                std::shared_ptr<LoadedCode> code);

  absl::StatusOr<ChildProcess> RequestChild(Sealing sealing);
  std::optional<ChildProcess> TakeSpare(Sealing sealing) ABSL_LOCKS_EXCLUDED(mutex_);

  const pid_t pid_;
  // The parent sends nothing after its greeting, so this turns readable only when it dies. A
  // request is one byte, so threads need no lock to send one.
  const Descriptor control_;
  const bool is_linked_;
  const bool is_as_is_;
  // These three change only in Start().
  bool is_opt_tool_ = true;
  internal::WorkerHello hello_;
  const std::shared_ptr<LoadedCode> code_;
  const std::unique_ptr<KeptCatalog> kept_catalog_;
  absl::Mutex mutex_;
  std::shared_ptr<WorkerProcess> as_it_is_ ABSL_GUARDED_BY(mutex_);
  std::vector<Spare> spares_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_WORKER_PROCESS_H_

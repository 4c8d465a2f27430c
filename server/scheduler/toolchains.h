#ifndef MLIRD_SERVER_SCHEDULER_TOOLCHAINS_H_
#define MLIRD_SERVER_SCHEDULER_TOOLCHAINS_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "lib/base/call.h"
#include "server/scheduler/supervisor.h"

namespace mlird {

// Checks its name and the form of its paths.
absl::Status ValidateToolchain(const v1::Toolchain& toolchain);

// The compilers that a server offers, each as the worker for its mlir-opt. One that is replaced or
// removed lives as long as a job holds it. Thread-safe. Runs in the server.
class Toolchains {
 public:
  struct Options {
    // The programs of the default toolchain. The shared one takes the first one's jobs that load
    // plugins, which need libMLIR.so. It may be empty.
    std::string opt_worker;
    std::string translate_worker;
    std::string shared_worker;
    std::vector<v1::Toolchain> others;
  };

  explicit Toolchains(const Options& options);

  // By the name that the job's drop-in was started by, its `toolchain`, or its command's first
  // word, in that order.
  absl::StatusOr<std::shared_ptr<Supervisor>> Choose(const v1::Job& job, const Call& call) const
      ABSL_LOCKS_EXCLUDED(mutex_);
  // Empty is the default.
  absl::StatusOr<std::shared_ptr<Supervisor>> Find(const std::string& name) const
      ABSL_LOCKS_EXCLUDED(mutex_);

  Supervisor& opt() const { return *opt_; }
  Supervisor& translate() const { return *translate_; }
  // One for each toolchain, the default first.
  std::vector<std::shared_ptr<Supervisor>> Offered() const ABSL_LOCKS_EXCLUDED(mutex_);
  std::vector<std::shared_ptr<Supervisor>> AllSupervisors() const ABSL_LOCKS_EXCLUDED(mutex_);

  // `toolchain` has passed ValidateToolchain().
  void Put(const v1::Toolchain& toolchain) ABSL_LOCKS_EXCLUDED(mutex_);
  void Remove(const std::string& name) ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  std::shared_ptr<Supervisor> FindByCommand(const std::string& program, const v1::Job& job,
                                            const Call& call) const ABSL_LOCKS_EXCLUDED(mutex_);

  const std::shared_ptr<Supervisor> opt_;
  const std::shared_ptr<Supervisor> translate_;
  const std::shared_ptr<Supervisor> shared_;
  mutable absl::Mutex mutex_;
  std::map<std::string, std::shared_ptr<Supervisor>> others_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_TOOLCHAINS_H_

#ifndef MLIRD_SERVER_SCHEDULER_TOOLCHAINS_H_
#define MLIRD_SERVER_SCHEDULER_TOOLCHAINS_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "lib/base/call.h"
#include "server/scheduler/programs.h"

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
    // Empty on a server that runs no programs.
    std::string runner_worker;
    std::vector<v1::Toolchain> others;
    // Whether a program's path names a toolchain. Not on a server that others can call.
    bool serves_paths = false;
  };

  explicit Toolchains(const Options& options);

  // By a path in the job's `toolchain`, the name that its drop-in was started by, a name in its
  // `toolchain`, or its command's first word, in that order.
  absl::StatusOr<std::shared_ptr<Supervisor>> Choose(const v1::Job& job, const Call& call) const
      ABSL_LOCKS_EXCLUDED(mutex_);
  // Empty is the default, and an absolute path is that program.
  absl::StatusOr<std::shared_ptr<Supervisor>> Find(const std::string& name) const
      ABSL_LOCKS_EXCLUDED(mutex_);

  Supervisor& opt() const { return *opt_; }
  // mlird's own worker for that tool.
  absl::StatusOr<Supervisor*> Own(Tool tool) const;
  // For a program that belongs to a toolchain, such as the mlir-translate beside it.
  std::shared_ptr<Supervisor> Beside(const v1::Toolchain& toolchain,
                                     const std::string& path) const {
    return by_path_.Get(path, toolchain.library_path());
  }
  // One for each toolchain, the default first.
  std::vector<std::shared_ptr<Supervisor>> Offered() const ABSL_LOCKS_EXCLUDED(mutex_);
  std::vector<std::shared_ptr<Supervisor>> AllSupervisors() const ABSL_LOCKS_EXCLUDED(mutex_);

  // `toolchain` has passed ValidateToolchain().
  void Put(const v1::Toolchain& toolchain) ABSL_LOCKS_EXCLUDED(mutex_);
  void Remove(const std::string& name) ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  std::shared_ptr<Supervisor> FindByCommand(const std::string& program, const v1::Job& job,
                                            const Call& call) const ABSL_LOCKS_EXCLUDED(mutex_);

  absl::StatusOr<std::shared_ptr<Supervisor>> FindByPath(
      const std::string& path, const std::optional<std::string>& library_path) const;

  const bool serves_paths_;
  mutable ProgramsByPath by_path_;
  const std::shared_ptr<Supervisor> opt_;
  const std::shared_ptr<Supervisor> translate_;
  const std::shared_ptr<Supervisor> shared_;
  const std::shared_ptr<Supervisor> runner_;
  mutable absl::Mutex mutex_;
  std::map<std::string, std::shared_ptr<Supervisor>> others_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_TOOLCHAINS_H_

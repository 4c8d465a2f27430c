// The kernel's half of a sealed job: a seccomp filter under which a process can compute, start
// threads and use the descriptors that it has, and nothing else. No system call that takes a path
// is allowed, so the job cannot even learn which files exist. VirtualFiles is the other half.

#ifndef MLIRD_WORKER_RUNTIME_SEAL_H_
#define MLIRD_WORKER_RUNTIME_SEAL_H_

#include <linux/filter.h>

#include <vector>

#include "absl/status/statusor.h"

namespace mlird {

// Compiled once in a worker's parent, and applied in its children.
class Seal {
 public:
  // Also tries the seal on a child process, and fails if it does not hold there. With
  // `may_fork`, the process can fork copies of itself. They are sealed too, stay in its process
  // group, and stay its descendants when their own parent dies.
  static absl::StatusOr<Seal> Compile(bool may_fork = false);

  // Seals this process for good. It must have one thread.
  absl::Status Apply() const;

 private:
  Seal(std::vector<sock_filter> program, bool may_fork)
      : program_(std::move(program)), may_fork_(may_fork) {}

  std::vector<sock_filter> program_;
  bool may_fork_;
};

}  // namespace mlird

#endif  // MLIRD_WORKER_RUNTIME_SEAL_H_

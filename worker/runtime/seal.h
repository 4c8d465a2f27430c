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
  // Also tries the seal on a child process, and fails if it does not hold there.
  static absl::StatusOr<Seal> Compile();

  // Seals this process for good. It must have one thread.
  absl::Status Apply() const;

 private:
  explicit Seal(std::vector<sock_filter> program) : program_(std::move(program)) {}

  std::vector<sock_filter> program_;
};

}  // namespace mlird

#endif  // MLIRD_WORKER_RUNTIME_SEAL_H_

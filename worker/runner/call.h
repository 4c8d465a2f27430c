#ifndef MLIRD_WORKER_RUNNER_CALL_H_
#define MLIRD_WORKER_RUNNER_CALL_H_

#include <vector>

#include "absl/status/status.h"
#include "mlird/internal/run.pb.h"

namespace mlird {

// The arguments and results of an entry, in the slots of worker/driver/program/interface.h. Not
// thread-safe. Runs in a child.
class EntryCall {
 public:
  using Function = void(void* arguments, void* results);

  // `task` outlives it.
  explicit EntryCall(const internal::RunTask& task) : task_(task), entry_(task.entry()) {}

  absl::Status Prepare();

  void Make(Function* function) { function(arguments_.data(), results_.data()); }

  // After Make(): what it returned, and the memrefs that it changed.
  void AddResults(v1::RunResponse& response);

  // After that, for another call: frees the results, and gives the arguments their first values.
  void Reset();

 private:
  // Like the program's own, it is never freed here: the program may have done that.
  struct Buffer {
    v1::Array first;
    char* data = nullptr;
  };

  void Pass(const internal::ValueType& type, v1::Array value);
  v1::Array ReadResult(const internal::ValueType& type, const int64_t*& slot);

  const internal::RunTask& task_;
  const internal::Entry& entry_;
  std::vector<int64_t> arguments_;
  std::vector<int64_t> results_;
  // One for each argument, and then for each out parameter.
  std::vector<Buffer> buffers_;
  // The slots that hold what a result's buffer was allocated as.
  std::vector<const int64_t*> allocations_;
};

}  // namespace mlird

#endif  // MLIRD_WORKER_RUNNER_CALL_H_

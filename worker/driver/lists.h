// A task is what a child does in place of the stock driver, such as listing the passes. It gets the
// same seal and limits as any job.

#ifndef MLIRD_WORKER_DRIVER_TASK_H_
#define MLIRD_WORKER_DRIVER_TASK_H_

#include <optional>

#include "worker/driver/serve.h"

namespace mlird {

class Child;

// Define one at namespace scope. `run` returns its exit code, or nothing if the child's
// `request().task()` is not of its type.
struct TaskRegistration {
  using Function = std::optional<int> (*)(Child& child, const Driver& driver);
  explicit TaskRegistration(Function run);
};

// Runs the task that `child` was sent, and returns its exit code.
int RunTask(Child& child, const Driver& driver);

}  // namespace mlird

#endif  // MLIRD_WORKER_DRIVER_TASK_H_

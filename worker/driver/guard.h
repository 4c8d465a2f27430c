// Where the pipeline check meets a job.

#ifndef MLIRD_WORKER_DRIVER_GUARD_H_
#define MLIRD_WORKER_DRIVER_GUARD_H_

#include <optional>
#include <string>
#include <vector>

#include "worker/driver/serve.h"
#include "worker/mlir_abi/seam.h"

namespace mlird {

namespace check {
class IdleNests;
struct Step;
}  // namespace check

// For a `FILE -p PIPELINE` job, checks the pipeline in `words` and puts it in mlir-opt's form.
// Returns the exit code if the driver is not to run. What can be told only with the input's
// dialects is checked later, by a probe. Call it once, after StartHooks().
MLIRD_MAY_LACK std::optional<int> GuardPipeline(const mlir::DialectRegistry& registry,
                                                std::vector<std::string>& words);

// What that has made of the pipeline. Both are null for a job that it has not seen.
struct GuardedPipeline {
  const check::Step* plan = nullptr;
  check::IdleNests* nests = nullptr;
};
GuardedPipeline CurrentPipeline();

}  // namespace mlird

#endif  // MLIRD_WORKER_DRIVER_GUARD_H_

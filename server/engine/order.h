#ifndef MLIRD_SERVER_ENGINE_ORDER_H_
#define MLIRD_SERVER_ENGINE_ORDER_H_

#include <functional>

#include "absl/functional/function_ref.h"
#include "server/scheduler/runner.h"

namespace mlird {

// What a job is for. The table in engine.cc says what follows from each.
enum class Purpose {
  // The caller wants its result.
  kCompile,
  // The caller wants more than its result: a trace, reasons, a reduction.
  kInspect,
  // A question to the compiler, in which no pass runs.
  kQuery,
  // A stored crash, once more.
  kReplay,
  // Work on a stored crash while the server is idle.
  kIdleWork,
};

// JobRunner::Run(), or something that gives the same answer sooner.
using RunChild =
    std::function<absl::StatusOr<JobRun>(JobRunner&, const v1::Job&, const RunOptions&)>;

// Runs a job with its order's options, and explains and stores its failure as the purpose has it.
using RunInFull = absl::FunctionRef<absl::StatusOr<JobRun>(const v1::Job&)>;

// What the engine is to do with a job.
struct Order {
  Purpose purpose = Purpose::kCompile;
  RunOptions options;

  // Called once the job has its slot, in place of `run(job)`: for a command that runs trials before
  // or after its job. The run that it returns is the one that is logged, counted and cached.
  std::function<absl::StatusOr<JobRun>(JobRunner& runner, RunInFull run)> work = nullptr;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_ENGINE_ORDER_H_

// Why ops did not convert. Whatever goes beyond watching the job is done in further sealed children
// of its slot, so it cannot touch the job's result or the user's files. Thread-safe. Runs in the
// server.

#ifndef MLIRD_SERVER_EXPLAIN_EXPLAIN_H_
#define MLIRD_SERVER_EXPLAIN_EXPLAIN_H_

#include "mlird/v1/why_service.pb.h"
#include "server/engine/engine.h"

namespace mlird {

absl::Status Why(Engine& engine, const Call& call, const v1::WhyRequest& request,
                 v1::WhyResponse& response);

// The same within a job that has its slot. It looks for no repair.
absl::StatusOr<v1::WhyResponse> FindObstacles(JobRunner& runner, v1::Job job);

// If `run` failed to legalize or bufferize an op, or to translate to LLVM IR, runs `job` once more
// to learn why, and adds that as notes to its errors. Any other job costs next to nothing.
void AddReasonsAsNotes(JobRunner& runner, const v1::Job& job, JobRun& run);

}  // namespace mlird

#endif  // MLIRD_SERVER_EXPLAIN_EXPLAIN_H_

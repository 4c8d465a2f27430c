// Why ops did not convert. Whatever goes beyond watching the job is done in further sealed children
// of its slot, so it cannot touch the job's result or the user's files. Thread-safe. Runs in the
// server.

#ifndef MLIRD_SERVER_EXPLAIN_EXPLAIN_H_
#define MLIRD_SERVER_EXPLAIN_EXPLAIN_H_

#include "mlird/v1/why_service.pb.h"
#include "server/scheduler/runner.h"

namespace mlird {

// What to run `request.job()` with, for MakeWhyReport(). An error if the request is out of bounds.
absl::StatusOr<RunOptions> OptionsToAskWhy(const v1::WhyRequest& request);

// `run` came of the request's job with those options.
v1::WhyReport MakeWhyReport(JobSlot& slot, const v1::WhyRequest& request, const JobRun& run);

// If `run` failed to legalize an op or to translate to LLVM IR, runs `job` once more to learn why,
// and adds that as notes to its errors. Any other job costs next to nothing.
void AddReasonsAsNotes(JobSlot& slot, const v1::Job& job, JobRun& run);

}  // namespace mlird

#endif  // MLIRD_SERVER_EXPLAIN_EXPLAIN_H_

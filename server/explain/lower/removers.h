// For `mlird why`, where no repair reaches LLVM IR: single passes that remove the report's ops.

#ifndef MLIRD_SERVER_EXPLAIN_LOWER_REMOVERS_H_
#define MLIRD_SERVER_EXPLAIN_LOWER_REMOVERS_H_

#include "lib/job/census.h"
#include "mlird/v1/why_service.pb.h"
#include "server/scheduler/runner.h"

namespace mlird {

// Tries passes on the module as the pipeline of `job` leaves it, or as a pass that fails gets it,
// and fills in `removed_by`. `job` has no command and no emit form.
void FindRemovers(JobRunner& runner, const v1::Job& job, absl::Duration budget,
                  v1::WhyReport& report);

v1::RemovingPass DescribeRemoval(const std::string& pass, const Census& before,
                                 const Census& after);

}  // namespace mlird

#endif  // MLIRD_SERVER_EXPLAIN_LOWER_REMOVERS_H_

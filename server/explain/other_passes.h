// The search for a pass that removes an op. Thread-safe. Runs in the server.

#ifndef MLIRD_SERVER_EXPLAIN_OTHER_PASSES_H_
#define MLIRD_SERVER_EXPLAIN_OTHER_PASSES_H_

#include <optional>

#include "mlird/internal/why.pb.h"
#include "server/scheduler/runner.h"

namespace mlird {

// Runs the registered passes that sound as if they dealt with the report's ops on `module`, each in
// a sealed child, and fills in `removed_by`. `run` came of `job`, and left that module.
void TryOtherPasses(JobRunner& runner, const v1::Job& job, const JobRun& run,
                    internal::WhyModule module, v1::WhyReport& report);

}  // namespace mlird

#endif  // MLIRD_SERVER_EXPLAIN_OTHER_PASSES_H_

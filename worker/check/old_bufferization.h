// The correction of a pipeline that bufferizes as MLIR used to: with a pass for each dialect.

#ifndef MLIRD_WORKER_CHECK_OLD_BUFFERIZATION_H_
#define MLIRD_WORKER_CHECK_OLD_BUFFERIZATION_H_

#include <vector>

#include "worker/check/plan.h"

namespace mlird::check {

// `passes` stand directly in a module. One pass now does the work of all the old ones, has to run
// on the module, and cannot run twice; so to replace each on its own would give a pipeline that
// fails.
void CorrectOldBufferization(std::vector<PipelineElement>& passes, Problems& problems);

}  // namespace mlird::check

#endif  // MLIRD_WORKER_CHECK_OLD_BUFFERIZATION_H_

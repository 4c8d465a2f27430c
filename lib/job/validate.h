#ifndef MLIRD_LIB_JOB_VALIDATE_H_
#define MLIRD_LIB_JOB_VALIDATE_H_

#include "absl/status/status.h"
#include "lib/job/limits.h"
#include "mlird/v1/job.pb.h"

namespace mlird {

// InvalidArgument for a job that makes no sense, and OutOfRange for one past `limits`. It does not
// look into the input or the pipeline: only a child does.
absl::Status ValidateJob(const v1::Job& job, const Limits& limits);

}  // namespace mlird

#endif  // MLIRD_LIB_JOB_VALIDATE_H_

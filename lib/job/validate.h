#ifndef MLIRD_LIB_JOB_VALIDATE_H_
#define MLIRD_LIB_JOB_VALIDATE_H_

#include "absl/status/status.h"
#include "lib/job/limits.h"
#include "mlird/v1/job.pb.h"

namespace mlird {

// InvalidArgument for a job that makes no sense, and OutOfRange for one past `limits`. It does not
// look into the input or the pipeline: only a child does.
absl::Status ValidateJob(const v1::Job& job, const Limits& limits);

// The job's own limits where it has them, and otherwise the server's.
Limits LimitsOf(const v1::Job& job, Limits limits);

// Whether a job may have blobs of this size.
absl::Status CheckBlobBytes(uint64_t bytes, const Limits& limits);

}  // namespace mlird

#endif  // MLIRD_LIB_JOB_VALIDATE_H_

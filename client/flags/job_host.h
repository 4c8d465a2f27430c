#ifndef MLIRD_CLIENT_FLAGS_JOB_HOST_H_
#define MLIRD_CLIENT_FLAGS_JOB_HOST_H_

#include "absl/status/statusor.h"
#include "mlird/v1/result.pb.h"

namespace mlird {

// Sends the job of a `mlird compile` that runs inside a longer-lived process, which has a
// connection already.
class JobHost {
 public:
  virtual ~JobHost() = default;

  virtual absl::StatusOr<v1::JobResult> Compile(const v1::Job& job) = 0;
};

}  // namespace mlird

#endif  // MLIRD_CLIENT_FLAGS_JOB_HOST_H_

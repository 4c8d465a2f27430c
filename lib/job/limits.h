#ifndef MLIRD_LIB_JOB_LIMITS_H_
#define MLIRD_LIB_JOB_LIMITS_H_

#include <cstdint>

#include "absl/time/time.h"
#include "lib/base/units.h"

namespace mlird {

// A server's caps. A job may ask for less time and memory, and never for more.
struct Limits {
  absl::Duration timeout = absl::Hours(1);
  uint64_t memory_bytes = 4 * kGiB;
  uint64_t request_bytes = kGiB;
  // Standard output and error, diagnostics, written files and traces, together.
  uint64_t output_bytes = kGiB;
  // A job's blobs together, and an output that may be one.
  uint64_t blob_bytes = 16 * kGiB;
  int64_t queued_jobs = 10'000;
  uint64_t queued_bytes = 4 * kGiB;
};

}  // namespace mlird

#endif  // MLIRD_LIB_JOB_LIMITS_H_

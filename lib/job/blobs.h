// The large files of a job, which stay out of its message.

#ifndef MLIRD_LIB_JOB_BLOBS_H_
#define MLIRD_LIB_JOB_BLOBS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/base/descriptor.h"
#include "lib/base/units.h"
#include "mlird/v1/job.pb.h"

namespace mlird {

// Each costs its child a descriptor.
inline constexpr size_t kMaxBlobs = 100;
// A smaller output travels in the result, and so can be cached.
inline constexpr uint64_t kMinOutputBlobBytes = 32 * kMiB;

// Those that the job reads.
std::vector<const v1::Blob*> BlobsOf(const v1::Job& job);

// Nothing unless `path` is a regular file that is worth keeping out of a message.
std::optional<v1::Blob> BlobAt(const std::string& path);

// The file at the blob's path, if it is still the one that the blob describes.
absl::StatusOr<Descriptor> OpenAtPath(const v1::Blob& blob, int flags);

}  // namespace mlird

#endif  // MLIRD_LIB_JOB_BLOBS_H_

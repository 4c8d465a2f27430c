// Cuts a large file into chunks at places that its contents choose. So an edit changes only the
// chunks that it touches, even if it moves all that follows.

#ifndef MLIRD_LIB_CHUNKS_CHUNKS_H_
#define MLIRD_LIB_CHUNKS_CHUNKS_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "lib/base/units.h"
#include "mlird/v1/job.pb.h"

namespace mlird {

inline constexpr size_t kMaxChunkBytes = 2 * kMiB;

v1::Chunk DescribeChunk(absl::string_view contents);

// Calls `take` with each chunk of a regular file in turn, and stops at its first error.
absl::Status ForEachChunk(int fd, absl::FunctionRef<absl::Status(absl::string_view)> take);

}  // namespace mlird

#endif  // MLIRD_LIB_CHUNKS_CHUNKS_H_

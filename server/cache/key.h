// What a result depends on. Runs in the server.

#ifndef MLIRD_SERVER_CACHE_KEY_H_
#define MLIRD_SERVER_CACHE_KEY_H_

#include <string>

#include "absl/strings/string_view.h"
#include "mlird/v1/job.pb.h"

namespace mlird {

inline constexpr size_t kCacheKeyLength = 64;

// The SHA-256, in hexadecimal, of `compiler` and of every field of `job` but its limits and
// `no_cache`. A field that is added to Job is covered without a change here.
std::string CacheKey(absl::string_view compiler, const v1::Job& job);

}  // namespace mlird

#endif  // MLIRD_SERVER_CACHE_KEY_H_

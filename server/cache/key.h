// What a result depends on. Runs in the server.

#ifndef MLIRD_SERVER_CACHE_KEY_H_
#define MLIRD_SERVER_CACHE_KEY_H_

#include <string>

#include "absl/strings/string_view.h"
#include "mlird/v1/job.pb.h"
#include "server/cache/checkout.h"

namespace mlird {

inline constexpr size_t kCacheKeyLength = 64;

// The SHA-256, in hexadecimal, of `compiler` and of every field of `job` but its limits,
// `no_cache` and `output_blob`. A field that is added to Job is covered without a change here. The
// folders of `checkout` are left out.
std::string CacheKey(absl::string_view compiler, const v1::Job& job, const Checkout& checkout = {});

// The same without the pipeline and what acts only after it, and from that, a pass at a time, the
// keys of the IR that the passes make.
std::string KeyBeforePasses(absl::string_view compiler, const v1::Job& job);
std::string KeyAfter(const std::string& key, absl::string_view pass);

// From such a key, the one for a result that holds only in that checkout.
std::string KeyInCheckout(const std::string& key, const Checkout& checkout);

}  // namespace mlird

#endif  // MLIRD_SERVER_CACHE_KEY_H_

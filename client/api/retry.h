#ifndef MLIRD_CLIENT_API_RETRY_H_
#define MLIRD_CLIENT_API_RETRY_H_

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"

namespace mlird {

// Calls `attempt` again, with growing and scattered pauses, while it returns Unavailable, until
// `patience` after its first failure. A crash is a result, not a status, so it is never repeated.
absl::Status RetryWhileUnavailable(absl::Duration patience, absl::Time deadline,
                                   absl::FunctionRef<absl::Status()> attempt);

}  // namespace mlird

#endif  // MLIRD_CLIENT_API_RETRY_H_

#ifndef MLIRD_CLIENT_RENDER_EXIT_CODES_H_
#define MLIRD_CLIENT_RENDER_EXIT_CODES_H_

#include "absl/status/status.h"

namespace mlird {

inline constexpr int kExitOk = 0;
inline constexpr int kExitCompileError = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitCrash = 3;
inline constexpr int kExitLimit = 4;
inline constexpr int kExitService = 5;

// InvalidArgument is the user's mistake. Any other error is the service's failure or refusal.
inline int ExitCodeOf(const absl::Status& error) {
  return absl::IsInvalidArgument(error) ? kExitUsage : kExitService;
}

// For an error about a file that the user named, whatever its code.
inline absl::Status AsUsageError(const absl::Status& status) {
  if (status.ok() || absl::IsOutOfRange(status) || absl::IsResourceExhausted(status)) return status;
  return absl::InvalidArgumentError(status.message());
}

}  // namespace mlird

#endif  // MLIRD_CLIENT_RENDER_EXIT_CODES_H_

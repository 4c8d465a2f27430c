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
inline constexpr int kExitProgram = 6;

// InvalidArgument is the user's mistake. Any other error is the service's failure or refusal.
inline int ExitCodeOf(const absl::Status& error) {
  return absl::IsInvalidArgument(error) ? kExitUsage : kExitService;
}

// For an error in writing a file of the user's, whatever its code: a full disk is no limit of
// mlird.
inline absl::Status AsWriteError(const absl::Status& status) {
  return status.ok() ? status : absl::InvalidArgumentError(status.message());
}

// The same in reading one, which may also be past a limit.
inline absl::Status AsUsageError(const absl::Status& status) {
  return absl::IsOutOfRange(status) || absl::IsResourceExhausted(status) ? status
                                                                         : AsWriteError(status);
}

}  // namespace mlird

#endif  // MLIRD_CLIENT_RENDER_EXIT_CODES_H_

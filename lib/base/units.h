// Sizes and times as people write them.

#ifndef MLIRD_LIB_BASE_UNITS_H_
#define MLIRD_LIB_BASE_UNITS_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace mlird {

inline constexpr uint64_t kKiB = 1024;
inline constexpr uint64_t kMiB = 1024 * kKiB;
inline constexpr uint64_t kGiB = 1024 * kMiB;

// "512M", "1.5GiB", "64 kb" or "1000B". Every unit is a power of 1024. It has to be above zero.
absl::StatusOr<uint64_t> ParseSize(absl::string_view text);

// "500ms", "2s", "1h30m", or a number of seconds. It has to be above zero.
absl::StatusOr<absl::Duration> ParseDuration(absl::string_view text);

// Such as "512 MiB" and "1.5 GiB".
std::string FormatSize(uint64_t bytes);

// The same for a size past `limit`, such as "1 GiB and 12 bytes" where the two would read alike.
std::string FormatSizePast(uint64_t bytes, uint64_t limit);

// To about three digits, such as "4.1ms" and "2m3s".
std::string FormatElapsed(absl::Duration duration);

}  // namespace mlird

#endif  // MLIRD_LIB_BASE_UNITS_H_

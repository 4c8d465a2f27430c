#include "lib/base/units.h"

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"

namespace mlird {

absl::StatusOr<uint64_t> ParseSize(absl::string_view text) {
  const std::string lower = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  absl::string_view number = lower;
  const bool has_byte_unit =
      absl::ConsumeSuffix(&number, "ib") || absl::ConsumeSuffix(&number, "b");
  const size_t power = number.empty() ? 0 : absl::string_view("kmgt").find(number.back()) + 1;
  if (power > 0) number.remove_suffix(1);
  double value = 0;
  const bool is_number = absl::SimpleAtod(number, &value);
  value *= std::pow(kKiB, power);
  // A bare number is more often a forgotten unit than a count of bytes.
  if (!is_number || (power == 0 && !has_byte_unit) || !(value >= 1 && value < 0x1p62)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "'", text, "' is not a size; write a number above zero and a unit, such as 512M or 4G"));
  }
  return static_cast<uint64_t>(value);
}

absl::StatusOr<absl::Duration> ParseDuration(absl::string_view text) {
  const std::string trimmed(absl::StripAsciiWhitespace(text));
  absl::Duration duration;
  if ((!absl::ParseDuration(trimmed, &duration) &&
       !absl::ParseDuration(trimmed + "s", &duration)) ||
      duration < absl::Nanoseconds(1) || duration > absl::Hours(24 * 365)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "'", text, "' is not a time between zero and a year; write one such as 500ms, 2s or 10m"));
  }
  return duration;
}

std::string FormatSize(uint64_t bytes) {
  if (bytes < kKiB) return absl::StrCat(bytes, " bytes");
  double value = static_cast<double>(bytes) / kKiB;
  absl::string_view units = "KMGT";
  while (value >= kKiB && units.size() > 1) {
    value /= kKiB;
    units.remove_prefix(1);
  }
  return absl::StrFormat("%g %ciB", std::round(value * 10) / 10, units.front());
}

std::string FormatSizePast(uint64_t bytes, uint64_t limit) {
  if (FormatSize(bytes) != FormatSize(limit)) return FormatSize(bytes);
  return absl::StrCat(FormatSize(limit), " and ",
                      bytes - limit == 1 ? "1 byte" : FormatSize(bytes - limit));
}

std::string FormatElapsed(absl::Duration duration) {
  absl::Duration unit = absl::Nanoseconds(1);
  while (unit < absl::Seconds(1) && duration >= unit * 1000) unit *= 10;
  return absl::FormatDuration(absl::Trunc(duration + unit / 2, unit));
}

}  // namespace mlird

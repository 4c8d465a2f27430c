// Text as editors save it: with a byte-order mark, or as UTF-16.

#ifndef MLIRD_LIB_BASE_ENCODING_H_
#define MLIRD_LIB_BASE_ENCODING_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"

namespace mlird {

// Without UTF-8's mark. It points into `text`.
absl::string_view WithoutByteOrderMark(absl::string_view text);

// Whether `text` starts with one of UTF-16's marks.
bool IsUtf16(absl::string_view text);

// UTF-8 without a mark, from text with either mark or none. Broken UTF-16 is an error.
absl::StatusOr<std::string> ToUtf8(absl::string_view text);

// A file of settings or the like, without a mark. One in UTF-16 is refused by name.
absl::StatusOr<std::string> ReadTextFile(const std::string& path, uint64_t max_bytes);

}  // namespace mlird

#endif  // MLIRD_LIB_BASE_ENCODING_H_

#include "lib/base/encoding.h"

#include "absl/strings/strip.h"
#include "lib/base/files.h"
#include "lib/base/status_macros.h"

namespace mlird {

absl::string_view WithoutByteOrderMark(absl::string_view text) {
  return absl::StripPrefix(text, "\xEF\xBB\xBF");
}

bool IsUtf16(absl::string_view text) {
  return absl::StartsWith(text, "\xFF\xFE") || absl::StartsWith(text, "\xFE\xFF");
}

// By hand, since iconv loads a module from disk, which a sealed job cannot do.
absl::StatusOr<std::string> ToUtf8(absl::string_view text) {
  if (!IsUtf16(text)) return std::string(WithoutByteOrderMark(text));
  const size_t high = text[0] == '\xFF' ? 1 : 0;
  const auto unit = [&](size_t at) -> uint32_t {
    if (at + 2 > text.size()) return 0;
    return static_cast<uint8_t>(text[at + high]) << 8 | static_cast<uint8_t>(text[at + 1 - high]);
  };
  std::string converted;
  for (size_t at = 2; at < text.size(); at += 2) {
    uint32_t code = unit(at);
    if (code >> 10 == 0x36 && unit(at + 2) >> 10 == 0x37) {  // A surrogate pair.
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit(at += 2) & 0x3FF));
    } else if (code >> 11 == 0x1B || at + 2 > text.size()) {
      return absl::InvalidArgumentError("is broken UTF-16; save it as UTF-8");
    }
    int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    converted += static_cast<char>(more == 0 ? code : 0xFF80 >> more | code >> (6 * more));
    while (more-- > 0) converted += static_cast<char>(0x80 | (code >> (6 * more) & 0x3F));
  }
  return converted;
}

absl::StatusOr<std::string> ReadTextFile(const std::string& path, uint64_t max_bytes) {
  MLIRD_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, max_bytes));
  if (!IsUtf16(text)) return ToUtf8(text);
  return absl::InvalidArgumentError("'" + path + "' is UTF-16; save it as UTF-8");
}

}  // namespace mlird

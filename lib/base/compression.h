// Zstandard frames that state their size. It is all here in the header, so that only the folders
// that use it link deps::zstd.

#ifndef MLIRD_LIB_BASE_COMPRESSION_H_
#define MLIRD_LIB_BASE_COMPRESSION_H_

#include <zstd.h>

#include <cstdint>
#include <optional>
#include <string>

namespace mlird {

// Empty if it fails.
inline std::string Compress(const std::string& bytes) {
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size = ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), 1);
  packed.resize(ZSTD_isError(size) != 0 ? 0 : size);
  return packed;
}

// Nothing if `packed` is damaged, or holds more than `max_bytes`.
inline std::optional<std::string> Decompress(const std::string& packed, uint64_t max_bytes) {
  const uint64_t size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size >= ZSTD_CONTENTSIZE_ERROR || size > max_bytes) return std::nullopt;
  std::string bytes(size, '\0');
  if (ZSTD_decompress(bytes.data(), size, packed.data(), packed.size()) != size)
    return std::nullopt;
  return bytes;
}

}  // namespace mlird

#endif  // MLIRD_LIB_BASE_COMPRESSION_H_

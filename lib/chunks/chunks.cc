#include "lib/chunks/chunks.h"

#include <openssl/sha.h>

#include <array>
#include <random>

#include "lib/base/files.h"
#include "lib/base/status_macros.h"

namespace mlird {
namespace {

constexpr size_t kMinChunkBytes = 512 * kKiB;
// After the least size, one place in 2^19 ends a chunk.
constexpr int kCutBits = 19;

// A gear hash: each byte is shifted out after 64 more, so a cut depends on those alone.
size_t FirstCut(absl::string_view bytes) {
  static const auto kGear = [] {
    std::array<uint64_t, 256> numbers = {};
    std::ranges::generate(numbers, std::mt19937_64());  // NOLINT: every client needs the same.
    return numbers;
  }();
  uint64_t hash = 0;
  for (size_t i = kMinChunkBytes; i < bytes.size(); ++i) {
    hash = (hash << 1) + kGear[static_cast<uint8_t>(bytes[i])];
    if (hash >> (64 - kCutBits) == 0) return i + 1;
  }
  return bytes.size();
}

}  // namespace

v1::Chunk DescribeChunk(absl::string_view contents) {
  v1::Chunk chunk;
  chunk.set_size(contents.size());
  chunk.mutable_sha256()->resize(SHA256_DIGEST_LENGTH);
  SHA256(reinterpret_cast<const unsigned char*>(contents.data()), contents.size(),
         reinterpret_cast<unsigned char*>(chunk.mutable_sha256()->data()));
  return chunk;
}

absl::Status ForEachChunk(int fd, absl::FunctionRef<absl::Status(absl::string_view)> take) {
  std::string window;
  for (uint64_t offset = 0;;) {
    MLIRD_RETURN_IF_ERROR(ReadPart(fd, offset, kMaxChunkBytes, window));
    if (window.empty()) return absl::OkStatus();
    const size_t size = FirstCut(window);
    MLIRD_RETURN_IF_ERROR(take({window.data(), size}));
    offset += size;
  }
}

}  // namespace mlird

#include "server/cache/entry.h"

#include <xxhash.h>

#include <array>
#include <bit>
#include <cstring>

#include "absl/strings/string_view.h"

namespace mlird {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::array kFormat = {'m', 'l', 'i', 'r', 'd', '-', 'c', '1'};

struct Footer {
  uint64_t output_bytes = 0;
  uint64_t memory_limit_bytes = 0;
  uint64_t checksum = 0;
  std::array<char, 8> format = kFormat;
};

uint64_t Checksum(const std::string& key, absl::string_view output, absl::string_view rest,
                  Footer footer) {
  footer.checksum = 0;
  uint64_t sum = XXH3_64bits(&footer, sizeof footer);
  for (const absl::string_view part : {absl::string_view(key), output, rest}) {
    sum = XXH3_64bits_withSeed(part.data(), part.size(), sum);
  }
  return sum;
}

}  // namespace

std::string EntryTail(const std::string& key, v1::JobResult& result, uint64_t memory_limit_bytes) {
  std::string output;
  output.swap(*result.mutable_output());
  std::string tail = result.SerializeAsString();
  output.swap(*result.mutable_output());

  Footer footer = {.output_bytes = result.output().size(),
                   .memory_limit_bytes = memory_limit_bytes};
  footer.checksum = Checksum(key, result.output(), tail, footer);
  return tail.append(reinterpret_cast<const char*>(&footer), sizeof footer);
}

std::optional<CacheEntry> ParseEntry(const std::string& key, std::string bytes) {
  Footer footer;
  if (bytes.size() < sizeof footer) return std::nullopt;
  const absl::string_view body(bytes.data(), bytes.size() - sizeof footer);
  std::memcpy(&footer, &bytes[body.size()], sizeof footer);
  if (footer.format != kFormat || footer.output_bytes > body.size()) return std::nullopt;

  const absl::string_view rest = body.substr(footer.output_bytes);
  CacheEntry entry = {.memory_limit_bytes = footer.memory_limit_bytes};
  if (footer.checksum != Checksum(key, body.substr(0, footer.output_bytes), rest, footer) ||
      !entry.result.ParseFromArray(rest.data(), static_cast<int>(rest.size()))) {
    return std::nullopt;
  }
  bytes.resize(footer.output_bytes);
  entry.result.set_output(std::move(bytes));
  return entry;
}

}  // namespace mlird

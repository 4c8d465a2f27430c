// The stored form of a result, on disk and in Redis alike. docs/farm.md gives the layout.

#ifndef MLIRD_SERVER_CACHE_ENTRY_H_
#define MLIRD_SERVER_CACHE_ENTRY_H_

#include <cstdint>
#include <optional>
#include <string>

#include "mlird/v1/result.pb.h"

namespace mlird {

struct CacheEntry {
  // With the run time of the job that made it.
  v1::JobResult result;
  // The limit under which that job succeeded.
  uint64_t memory_limit_bytes = 0;
};

// An entry is the result's output followed by this. So the output, which is nearly all of it, is
// never copied to be written or read. `result` is left as it was.
std::string EntryTail(const std::string& key, v1::JobResult& result, uint64_t memory_limit_bytes);

// Nothing if `bytes` is damaged, of another version, or the entry of another key.
std::optional<CacheEntry> ParseEntry(const std::string& key, std::string bytes);

}  // namespace mlird

#endif  // MLIRD_SERVER_CACHE_ENTRY_H_

#ifndef MLIRD_SERVER_CACHE_DISK_TIER_H_
#define MLIRD_SERVER_CACHE_DISK_TIER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"

namespace mlird {

// A folder with one file for each key, least recently used out first. The folder is its own index,
// so there is nothing to repair after a kill, and another server may use it at the same time. A
// thread counts it at the start and trims it when it is nearly full. Thread-safe.
class DiskTier {
 public:
  struct Usage {
    uint64_t entries = 0;
    uint64_t bytes = 0;
  };

  DiskTier(std::string folder, uint64_t max_bytes);
  ~DiskTier();

  // The bytes are unchecked: nothing is synced, so a power cut can leave any.
  std::optional<std::string> Read(const std::string& key) const;

  // Whether there is such an entry. That counts as a use of it.
  bool Has(const std::string& key) const;

  // Stores `head` followed by `tail`. OutOfRange if that is more than half of the limit.
  absl::Status Write(const std::string& key, absl::string_view head, absl::string_view tail)
      ABSL_LOCKS_EXCLUDED(mutex_);

  void Remove(const std::string& key) ABSL_LOCKS_EXCLUDED(mutex_);

  // What another server wrote is counted at the next trim.
  Usage usage() const ABSL_LOCKS_EXCLUDED(mutex_);
  uint64_t max_bytes() const { return max_bytes_; }

 private:
  std::string PathOf(const std::string& key) const { return folder_ + "/" + key; }
  bool Reserve(uint64_t bytes) ABSL_LOCKS_EXCLUDED(mutex_);
  absl::Status WriteFile(const std::string& key, absl::string_view head, absl::string_view tail);
  void Uncount(uint64_t bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Usage Trim(uint64_t room) const;
  void KeepTrimming() ABSL_LOCKS_EXCLUDED(mutex_);

  const std::string folder_;
  const uint64_t max_bytes_;
  mutable absl::Mutex mutex_;
  Usage usage_ ABSL_GUARDED_BY(mutex_);
  // What was written since the current trim began, which that may not have seen.
  Usage recent_ ABSL_GUARDED_BY(mutex_);
  uint64_t reserved_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  // Set from when a trim is asked for until it is done.
  bool trimming_ ABSL_GUARDED_BY(mutex_) = true;
  uint64_t wanted_room_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread trimmer_;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_CACHE_DISK_TIER_H_

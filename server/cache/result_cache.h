#ifndef MLIRD_SERVER_CACHE_RESULT_CACHE_H_
#define MLIRD_SERVER_CACHE_RESULT_CACHE_H_

#include <map>
#include <optional>
#include <string>

#include "absl/synchronization/mutex.h"
#include "lib/job/limits.h"
#include "mlird/v1/server_service.pb.h"
#include "server/cache/disk_tier.h"
#include "server/cache/entry.h"
#include "server/cache/redis_tier.h"

namespace mlird {

// Remembers the results of sealed jobs that succeeded: on disk, and in Redis if there is one. No
// failure of either reaches a job. Thread-safe. Runs in the server.
class ResultCache {
 public:
  struct Options {
    std::string folder;
    uint64_t max_bytes = kGiB;
    std::optional<RedisTier::Options> redis;
    Limits limits;
  };

  enum class Reach { kDisk, kDiskAndRedis };

  explicit ResultCache(const Options& options);

  // Misses too where the stored run does not show that `job` would keep within its limits. The
  // result has the run time of the job that made it.
  std::optional<v1::JobResult> Find(const std::string& key, const v1::Job& job, Reach reach)
      ABSL_LOCKS_EXCLUDED(mutex_);

  // `result` is left as it was.
  void Insert(const std::string& key, v1::JobResult& result, uint64_t memory_limit_bytes)
      ABSL_LOCKS_EXCLUDED(mutex_);

  // The same for bytes that are no result, such as a checkpoint.
  std::optional<std::string> FindBytes(const std::string& key) ABSL_LOCKS_EXCLUDED(mutex_);
  void InsertBytes(const std::string& key, std::string bytes) ABSL_LOCKS_EXCLUDED(mutex_);
  uint64_t max_bytes() const { return disk_.max_bytes(); }

  // A job may look more than once, so the caller says how each ended.
  void CountHit(absl::Duration saved) ABSL_LOCKS_EXCLUDED(mutex_);
  void CountMiss() ABSL_LOCKS_EXCLUDED(mutex_);
  // See CacheStatus.not_cached.
  void CountNotCached(const std::string& reason) ABSL_LOCKS_EXCLUDED(mutex_);
  void CountResumed(uint32_t passes) ABSL_LOCKS_EXCLUDED(mutex_);
  void CountNotResumed(const std::string& reason) ABSL_LOCKS_EXCLUDED(mutex_);

  v1::CacheStatus status() const ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  std::optional<CacheEntry> Parse(const std::string& key, std::string bytes)
      ABSL_LOCKS_EXCLUDED(mutex_);
  bool Suits(const CacheEntry& entry, const v1::Job& job) const;

  const Limits limits_;
  DiskTier disk_;
  std::optional<RedisTier> redis_;
  mutable absl::Mutex mutex_;
  v1::CacheStatus counts_ ABSL_GUARDED_BY(mutex_);
  absl::Duration saved_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace mlird

#endif  // MLIRD_SERVER_CACHE_RESULT_CACHE_H_

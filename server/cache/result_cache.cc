#include "server/cache/result_cache.h"

#include "absl/strings/str_cat.h"
#include "lib/base/log.h"
#include "lib/wire/fields.h"

namespace mlird {

ResultCache::ResultCache(const Options& options)
    : limits_(options.limits), disk_(options.folder, options.max_bytes) {
  if (!options.redis) return;
  redis_.emplace(*options.redis);
  counts_.mutable_redis()->set_address(ValidUtf8(options.redis->address));
}

std::optional<v1::JobResult> ResultCache::Find(const std::string& key, const v1::Job& job,
                                               Reach reach) {
  if (std::optional<std::string> bytes = disk_.Read(key)) {
    std::optional<CacheEntry> entry = Parse(key, *std::move(bytes));
    if (!entry) disk_.Remove(key);
    if (entry && Suits(*entry, job)) return std::move(entry->result);
  }
  if (!redis_ || reach == Reach::kDisk) return std::nullopt;
  std::optional<std::string> bytes = redis_->Read(key);
  if (!bytes) return std::nullopt;
  std::optional<CacheEntry> entry = Parse(key, *std::move(bytes));
  if (!entry || !Suits(*entry, job)) return std::nullopt;
  const std::string tail = EntryTail(key, entry->result, entry->memory_limit_bytes);
  disk_.Write(key, entry->result.output(), tail).IgnoreError();  // Redis still has it.
  const absl::MutexLock lock(&mutex_);
  const bool is_result = entry->memory_limit_bytes != 0;
  if (is_result) counts_.mutable_redis()->set_hits(counts_.redis().hits() + 1);
  return std::move(entry->result);
}

std::optional<CacheEntry> ResultCache::Parse(const std::string& key, std::string bytes) {
  std::optional<CacheEntry> entry = ParseEntry(key, std::move(bytes));
  if (entry) return entry;
  const absl::MutexLock lock(&mutex_);
  counts_.set_damaged_entries(counts_.damaged_entries() + 1);
  return std::nullopt;
}

bool ResultCache::Suits(const CacheEntry& entry, const v1::Job& job) const {
  const absl::Duration timeout = FromProto(job.timeout());
  return (timeout == absl::ZeroDuration() || FromProto(entry.result.run_time()) <= timeout) &&
         (job.memory_limit_bytes() == 0 || entry.memory_limit_bytes <= job.memory_limit_bytes()) &&
         entry.result.ByteSizeLong() <= limits_.output_bytes;
}

void ResultCache::Insert(const std::string& key, v1::JobResult& result,
                         uint64_t memory_limit_bytes) {
  const std::string tail = EntryTail(key, result, memory_limit_bytes);
  if (redis_) redis_->Write(key, result.output(), tail);
  const absl::Status status = disk_.Write(key, result.output(), tail);
  if (status.ok()) return;
  const absl::MutexLock lock(&mutex_);
  const bool is_large = absl::IsOutOfRange(status);
  if (++(*counts_.mutable_not_cached())[is_large ? "too_large" : "write_failed"] == 1 &&
      !is_large) {
    Log(absl::StrCat("a result could not be cached: ", status.message()));
  }
}

std::optional<std::string> ResultCache::FindBytes(const std::string& key) {
  std::optional<v1::JobResult> found = Find(key, {}, Reach::kDiskAndRedis);
  if (!found) return std::nullopt;
  return std::move(*found->mutable_output());
}

void ResultCache::InsertBytes(const std::string& key, std::string bytes) {
  v1::JobResult holder;
  holder.set_output(std::move(bytes));
  const std::string tail = EntryTail(key, holder, 0);
  if (redis_) redis_->Write(key, holder.output(), tail);
  disk_.Write(key, holder.output(), tail).IgnoreError();  // The job's result will tell of that.
}

void ResultCache::CountResumed(uint32_t passes) {
  const absl::MutexLock lock(&mutex_);
  counts_.set_resumed_jobs(counts_.resumed_jobs() + 1);
  counts_.set_resumed_passes(counts_.resumed_passes() + passes);
}

void ResultCache::CountNotResumed(const std::string& reason) {
  const absl::MutexLock lock(&mutex_);
  ++(*counts_.mutable_not_resumed())[reason];
}

void ResultCache::CountHit(absl::Duration saved) {
  const absl::MutexLock lock(&mutex_);
  counts_.set_hits(counts_.hits() + 1);
  saved_ += std::max(saved, absl::ZeroDuration());
}

void ResultCache::CountMiss() {
  const absl::MutexLock lock(&mutex_);
  counts_.set_misses(counts_.misses() + 1);
}

void ResultCache::CountNotCached(const std::string& reason) {
  const absl::MutexLock lock(&mutex_);
  ++(*counts_.mutable_not_cached())[reason];
}

v1::CacheStatus ResultCache::status() const {
  v1::CacheStatus status;
  {
    const absl::MutexLock lock(&mutex_);
    status = counts_;
    *status.mutable_time_saved() = ToProto(saved_);
  }
  if (const uint64_t lookups = status.hits() + status.misses(); lookups > 0) {
    status.set_hit_rate(static_cast<double>(status.hits()) / static_cast<double>(lookups));
  }
  const DiskTier::Usage usage = disk_.usage();
  status.set_entries(usage.entries);
  status.set_size_bytes(usage.bytes);
  status.set_max_size_bytes(disk_.max_bytes());
  if (redis_) {
    const RedisTier::Health health = redis_->health();
    status.mutable_redis()->set_connected(health.connected);
    status.mutable_redis()->set_errors(health.errors);
    status.mutable_redis()->set_write_error(ValidUtf8(health.write_error));
  }
  return status;
}

}  // namespace mlird

#ifndef MLIRD_SERVER_ENGINE_CACHED_RUNNER_H_
#define MLIRD_SERVER_ENGINE_CACHED_RUNNER_H_

#include <map>
#include <string>

#include "absl/functional/function_ref.h"
#include "server/cache/flights.h"
#include "server/cache/result_cache.h"
#include "server/scheduler/runner.h"

namespace mlird {

// Answers a job from the cache, or from an equal job that is running, and otherwise runs it and
// stores its result. Thread-safe.
//
// A job waits only for one that has a slot and the same limits, so it never inherits another
// caller's place in the queue, time-out or cancellation.
class CachedRunner {
 public:
  using RunInSlot = absl::FunctionRef<absl::StatusOr<JobRun>(JobSlot&)>;

  CachedRunner(JobRunner& runner, const ResultCache::Options& options)
      : runner_(runner), cache_(options) {}

  // Where `run` is not called, only the answer's `result` is set.
  absl::StatusOr<JobRun> Run(const v1::Job& job, const Call& call, const RunOptions& options,
                             RunInSlot run);

  v1::CacheStatus status() const { return cache_.status(); }

 private:
  struct Lookup;

  // Empty if it cannot be told.
  std::string IdentityOf(const std::shared_ptr<const LoadedCode>& code) ABSL_LOCKS_EXCLUDED(mutex_);
  absl::StatusOr<JobRun> RunOnce(const Lookup& lookup);
  absl::StatusOr<JobRun> Lead(const Lookup& lookup);
  absl::StatusOr<JobRun> RunAndStore(const Lookup& lookup);
  JobRun Answer(JobSlot& slot, v1::JobResult result);

  JobRunner& runner_;
  ResultCache cache_;
  Flights flights_;
  absl::Mutex mutex_;
  std::map<std::weak_ptr<const LoadedCode>, std::string, std::owner_less<>> identities_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace mlird

#endif  // MLIRD_SERVER_ENGINE_CACHED_RUNNER_H_

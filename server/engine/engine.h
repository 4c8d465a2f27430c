#ifndef MLIRD_SERVER_ENGINE_ENGINE_H_
#define MLIRD_SERVER_ENGINE_ENGINE_H_

#include <memory>
#include <vector>

#include "server/engine/feature.h"
#include "server/engine/lifetime.h"
#include "server/engine/metrics.h"
#include "server/engine/settings.h"

namespace mlird {

class CachedRunner;
namespace v1 {
class CacheStatus;
}  // namespace v1

// The server without its transports: the cache, the runner and the features. Thread-safe.
class Engine {
 public:
  Engine(const Settings& settings, Lifetime& lifetime);
  ~Engine();

  // Admits a job, runs it, and lets each feature add to its result. Where the cache answers
  // instead, which it never does for a run with probes or a task, only `result` is set.
  absl::StatusOr<JobRun> Run(const v1::Job& job, const Call& call, const RunOptions& options = {});
  // The same in a slot that the caller has, and without the cache.
  absl::StatusOr<JobRun> Run(JobSlot& slot, const v1::Job& job, const RunOptions& options = {});

  const Settings& settings() const { return settings_; }
  Lifetime& lifetime() { return lifetime_; }
  Metrics& metrics() { return metrics_; }
  JobRunner& runner() { return runner_; }
  const std::vector<std::unique_ptr<Feature>>& features() const { return features_; }
  // All zero on a server without a cache.
  v1::CacheStatus cache_status() const;

 private:
  void Record(const JobSummary& job);

  const Settings& settings_;
  Lifetime& lifetime_;
  Metrics metrics_;
  JobRunner runner_;
  // Null with --no-cache.
  std::unique_ptr<CachedRunner> cached_runner_;
  std::vector<std::unique_ptr<Feature>> features_;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_ENGINE_ENGINE_H_

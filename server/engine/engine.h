#ifndef MLIRD_SERVER_ENGINE_ENGINE_H_
#define MLIRD_SERVER_ENGINE_ENGINE_H_

#include <functional>
#include <memory>
#include <vector>

#include "server/engine/lifetime.h"
#include "server/engine/metrics.h"
#include "server/engine/order.h"
#include "server/engine/settings.h"

namespace mlird {

class CachedRunner;

namespace v1 {
class CacheStatus;
}

// The one door for jobs: rights, toolchain, cache, queue, log and metrics. Thread-safe.
class Engine {
 public:
  // Looks at a run while its job still has its slot. It may add to the result, and run trials.
  using Explainer = std::function<void(JobRunner&, const v1::Job&, JobRun&)>;

  // Runs a job that has `lower` set, by way of one that has not.
  using Lowerer = std::function<absl::StatusOr<JobRun>(JobRunner&, const v1::Job&, RunInFull)>;

  // `explainers` are called in their order.
  Engine(const Settings& settings, Lifetime& lifetime, Lowerer lowerer,
         std::vector<Explainer> explainers);
  ~Engine();

  // Where the cache answers, only the run's `result` is set.
  absl::StatusOr<JobRun> Run(const v1::Job& job, const Call& call, const Order& order = {});

  const Settings& settings() const { return settings_; }
  const Limits& limits() const { return settings_.limits; }
  Lifetime& lifetime() { return lifetime_; }
  Metrics& metrics() { return metrics_; }
  JobQueue& queue() { return scheduler_.queue; }
  BlobStore& blobs() { return scheduler_.blobs; }
  Toolchains& toolchains() { return scheduler_.toolchains; }

  v1::CacheStatus cache_status() const;

 private:
  // Leaves the ticket to Run(), so that a job is counted before the queue sees it go.
  absl::StatusOr<JobRun> Admit(const v1::Job& job, const Call& call, const Order& order,
                               std::unique_ptr<JobQueue::Ticket>& ticket, JobSummary& summary);
  absl::StatusOr<JobRun> Work(const v1::Job& job, const Order& order, JobRunner& runner,
                              const RunChild& run_child) const;

  const Settings& settings_;
  Lifetime& lifetime_;
  const Lowerer lowerer_;
  const std::vector<Explainer> explainers_;
  Metrics metrics_;
  Scheduler scheduler_;
  // Null with --no-cache.
  std::unique_ptr<CachedRunner> cached_runner_;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_ENGINE_ENGINE_H_

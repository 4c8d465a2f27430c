#include "server/engine/metrics.h"

#include <algorithm>

namespace mlird {
namespace {

void Observe(Metrics::Histogram& histogram, absl::Duration time) {
  const auto* bound = std::ranges::lower_bound(Metrics::kBounds, absl::ToDoubleSeconds(time));
  ++histogram.counts[bound - Metrics::kBounds.begin()];
  histogram.sum += time;
}

}  // namespace

void Metrics::Count(const JobSummary& job) {
  const absl::MutexLock lock(&mutex_);
  ++totals_.jobs_by_ending[job.ending];
  if (job.id == 0) return;
  Observe(totals_.queue_time, job.queue_time);
  Observe(totals_.run_time, job.run_time);
}

Metrics::Totals Metrics::totals() const {
  const absl::MutexLock lock(&mutex_);
  return totals_;
}

}  // namespace mlird

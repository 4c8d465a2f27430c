#ifndef MLIRD_SERVER_ENGINE_METRICS_H_
#define MLIRD_SERVER_ENGINE_METRICS_H_

#include <array>
#include <map>
#include <memory>
#include <string>

#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace mlird {

// How a job ended, for the log and the metrics. It holds none of the job's text.
struct JobSummary {
  // Zero for a job that was refused.
  uint64_t id = 0;
  // An OutcomeLabel(), "cancelled", "refused", or "lost" where mlird itself failed.
  std::string ending = "refused";
  absl::Duration queue_time;
  absl::Duration run_time;
};

// Counts finished jobs, for `mlird status` and for Prometheus. Thread-safe.
class Metrics {
 public:
  // The upper bounds of a histogram's buckets, in seconds. One more bucket holds the rest.
  static constexpr std::array kBounds = {0.001, 0.003, 0.01, 0.03, 0.1,   0.3,
                                         1.0,   3.0,   10.0, 30.0, 100.0, 300.0};

  struct Histogram {
    std::array<uint64_t, kBounds.size() + 1> counts = {};
    absl::Duration sum;
  };

  struct Totals {
    std::map<std::string, uint64_t> jobs_by_ending;
    Histogram queue_time;
    Histogram run_time;
  };

  void Count(const JobSummary& job) ABSL_LOCKS_EXCLUDED(mutex_);
  Totals totals() const ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  mutable absl::Mutex mutex_;
  Totals totals_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace mlird

#endif  // MLIRD_SERVER_ENGINE_METRICS_H_

#include <limits>

#include "absl/strings/str_cat.h"
#include "lib/base/network.h"
#include "lib/base/status_macros.h"
#include "lib/wire/fields.h"
#include "mlird/v1/server_service.pb.h"
#include "prometheus/collectable.h"
#include "prometheus/exposer.h"
#include "prometheus/metric_family.h"
#include "server/net/listener.h"
#include "server/rpc/backend.h"

namespace mlird {
namespace {

using prometheus::MetricFamily;
using prometheus::MetricType;

MetricFamily Gauge(const char* name, const char* help, double value) {
  return {name, help, MetricType::Gauge, {{.gauge = {value}}}};
}

MetricFamily Counter(const char* name, const char* help, double value) {
  return {name, help, MetricType::Counter, {{.counter = {value}}}};
}

MetricFamily Counters(const char* name, const char* help, const char* label,
                      const std::map<std::string, uint64_t>& counts) {
  MetricFamily family = {name, help, MetricType::Counter, {}};
  for (const auto& [value, count] : counts) {
    family.metric.push_back({.label = {{label, value}}, .counter = {static_cast<double>(count)}});
  }
  return family;
}

MetricFamily Histogram(const char* name, const char* help, const Metrics::Histogram& times) {
  prometheus::ClientMetric metric;
  metric.histogram.sample_sum = absl::ToDoubleSeconds(times.sum);
  for (size_t i = 0; i < times.counts.size(); ++i) {
    metric.histogram.sample_count += times.counts[i];
    metric.histogram.bucket.push_back(
        {metric.histogram.sample_count, i < Metrics::kBounds.size()
                                            ? Metrics::kBounds[i]
                                            : std::numeric_limits<double>::infinity()});
  }
  return {name, help, MetricType::Histogram, {metric}};
}

void AddCache(const v1::CacheStatus& cache, std::vector<MetricFamily>& families) {
  families.insert(
      families.end(),
      {Counters("mlird_cache_lookups_total", "Jobs that looked in the cache.", "result",
                {{"hit", cache.hits()}, {"miss", cache.misses()}}),
       Counters("mlird_cache_not_cached_total", "Jobs whose result was not stored.", "reason",
                {cache.not_cached().begin(), cache.not_cached().end()}),
       Counter("mlird_cache_saved_seconds_total", "Run time that hits saved.",
               absl::ToDoubleSeconds(FromProto(cache.time_saved()))),
       Counter("mlird_cache_damaged_entries_total", "Entries that failed their check.",
               cache.damaged_entries()),
       Gauge("mlird_cache_bytes", "The size of the cache on disk.", cache.size_bytes())});
  if (!cache.has_redis()) return;
  families.insert(
      families.end(),
      {Gauge("mlird_redis_connected", "Whether Redis answers.", cache.redis().connected() ? 1 : 0),
       Counter("mlird_redis_hits_total", "Hits that came from Redis.", cache.redis().hits()),
       Counter("mlird_redis_errors_total", "Failed commands and attempts to connect.",
               cache.redis().errors())});
}

class Collector : public prometheus::Collectable {
 public:
  explicit Collector(Engine& engine) : engine_(engine) {}

  std::vector<MetricFamily> Collect() const override {
    Metrics::Totals totals = engine_.metrics().totals();
    // A series that starts at its first event hides that event from rate().
    for (const char* ending : {"ok", "failed", "crashed", "timed_out", "out_of_memory", "cancelled",
                               "refused", "lost"}) {
      totals.jobs_by_ending.emplace(ending, 0);
    }
    std::map<std::string, uint64_t> restarts;
    for (const std::shared_ptr<Supervisor>& worker : engine_.toolchains().AllSupervisors()) {
      restarts[ToolName(worker->tool())] += worker->restarts();
    }
    const JobQueue::Load load = engine_.queue().load();
    std::vector<MetricFamily> families = {
        // First, because a proxy's health check reads only the start of the page.
        Gauge("mlird_accepting_jobs", "Zero while the server drains.",
              engine_.lifetime().IsStopping() ? 0 : 1),
        Counters("mlird_jobs_total", "Jobs by how they ended.", "outcome", totals.jobs_by_ending),
        Histogram("mlird_job_queue_seconds", "How long jobs waited.", totals.queue_time),
        Histogram("mlird_job_run_seconds", "How long jobs held a slot.", totals.run_time),
        Gauge("mlird_job_slots", "How many jobs may run at once.", engine_.queue().slots()),
        Gauge("mlird_running_jobs", "Jobs that hold a slot.", load.running),
        Gauge("mlird_queued_jobs", "Jobs that wait for a slot.", load.waiting),
        Gauge("mlird_queued_bytes", "The size of the jobs that wait.", load.waiting_bytes),
        Counters("mlird_worker_restarts_total", "Workers that died.", "tool", restarts),
    };
    AddCache(engine_.cache_status(), families);
    return families;
  }

 private:
  Engine& engine_;
};

class MetricsListener : public Listener {
 public:
  MetricsListener(Engine& engine, const HostPort& place)
      : host_(place.host),
        collector_(std::make_shared<Collector>(engine)),
        exposer_(absl::StrCat(place.host, ":", place.port)) {
    exposer_.RegisterCollectable(collector_);
  }

  std::string address() const override {
    return absl::StrCat("http://", host_, ":", exposer_.GetListeningPorts().front(), "/metrics");
  }
  void BeginDraining() override {}

 private:
  const std::string host_;
  const std::shared_ptr<Collector> collector_;
  prometheus::Exposer exposer_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> ListenForMetrics(Backend& backend,
                                                           const std::string& address) {
  MLIRD_ASSIGN_OR_RETURN(const HostPort place, SplitHostPort(address));
  MLIRD_RETURN_IF_ERROR(CheckCanListen(address));  // The exposer would throw.
  return std::make_unique<MetricsListener>(backend.engine, place);
}

}  // namespace mlird

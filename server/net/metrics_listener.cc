#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <netinet/in.h>
#include <sys/eventfd.h>

#include <limits>

#include "absl/strings/str_cat.h"
#include "lib/base/descriptor.h"
#include "lib/base/network.h"
#include "lib/base/status_macros.h"
#include "lib/base/thread.h"
#include "lib/wire/fields.h"
#include "mlird/v1/server_service.pb.h"
#include "prometheus/metric_family.h"
#include "prometheus/text_serializer.h"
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
       Counter("mlird_resumed_jobs_total", "Jobs that started after their first passes.",
               cache.resumed_jobs()),
       Counters("mlird_not_resumed_total", "Jobs that missed and ran all their passes.", "reason",
                {cache.not_resumed().begin(), cache.not_resumed().end()}),
       Counter("mlird_blob_received_bytes_total", "What callers have sent of large files.",
               cache.received_blob_bytes()),
       Counter("mlird_cache_saved_seconds_total", "Run time that hits saved.",
               absl::ToDoubleSeconds(FromProto(cache.time_saved()))),
       Counter("mlird_cache_damaged_entries_total", "Entries that failed their check.",
               cache.damaged_entries()),
       Gauge("mlird_cache_bytes", "The size of the cache on disk.", cache.size_bytes())});
  if (!cache.has_redis()) return;
  families.insert(
      families.end(),
      {Gauge("mlird_redis_connected", "Whether Redis answers.", cache.redis().connected() ? 1 : 0),
       Gauge("mlird_redis_refusing_writes", "Whether it refused the last write.",
             cache.redis().write_error().empty() ? 0 : 1),
       Counter("mlird_redis_hits_total", "Hits that came from Redis.", cache.redis().hits()),
       Counter("mlird_redis_errors_total", "Failed commands and attempts to connect.",
               cache.redis().errors())});
}

std::vector<MetricFamily> Collect(Engine& engine) {
  Metrics::Totals totals = engine.metrics().totals();
  // A series that starts at its first event hides that event from rate().
  for (const char* ending :
       {"ok", "failed", "crashed", "timed_out", "out_of_memory", "cancelled", "refused", "lost"}) {
    totals.jobs_by_ending.emplace(ending, 0);
  }
  std::map<std::string, uint64_t> restarts;
  for (const std::shared_ptr<Supervisor>& worker : engine.toolchains().AllSupervisors()) {
    restarts[ToolName(worker->tool())] += worker->restarts();
  }
  const JobQueue::Load load = engine.queue().load();
  std::vector<MetricFamily> families = {
      // First, because a proxy's health check reads only the start of the page.
      Gauge("mlird_accepting_jobs", "Zero while the server drains.",
            engine.lifetime().IsStopping() ? 0 : 1),
      Counters("mlird_jobs_total", "Jobs by how they ended.", "outcome", totals.jobs_by_ending),
      Histogram("mlird_job_queue_seconds", "How long jobs waited.", totals.queue_time),
      Histogram("mlird_job_run_seconds", "How long jobs held a slot.", totals.run_time),
      Gauge("mlird_job_slots", "How many jobs may run at once.", engine.queue().slots()),
      Gauge("mlird_running_jobs", "Jobs that hold a slot.", load.running),
      Gauge("mlird_queued_jobs", "Jobs that wait for a slot.", load.waiting),
      Gauge("mlird_queued_bytes", "The size of the jobs that wait.", load.waiting_bytes),
      Counters("mlird_worker_restarts_total", "Workers that died.", "tool", restarts),
  };
  AddCache(engine.cache_status(), families);
  return families;
}

void Answer(evhttp_request* request, void* engine) {
  const std::string page =
      prometheus::TextSerializer().Serialize(Collect(*static_cast<Engine*>(engine)));
  evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                    "text/plain; charset=utf-8");
  evbuffer_add(evhttp_request_get_output_buffer(request), page.data(), page.size());
  evhttp_send_reply(request, HTTP_OK, "OK", nullptr);
}

// Prometheus's own HTTP server knows no IPv6, and aborts where it cannot listen.
class MetricsListener : public Listener {
 public:
  ~MetricsListener() override { eventfd_write(stop_.get(), 1); }

  absl::Status Start(Engine& engine, const HostPort& place) {
    constexpr int kMaxRequestBytes = 64 * kKiB;
    constexpr int kPatienceSeconds = 30;
    evhttp_bound_socket* const socket =
        evhttp_bind_socket_with_handle(http_.get(), place.BareHost().c_str(), place.port);
    sockaddr_in6 bound = {};  // An IPv4 address has its port in the same place.
    socklen_t size = sizeof bound;
    if (socket == nullptr || getsockname(evhttp_bound_socket_get_fd(socket),
                                         reinterpret_cast<sockaddr*>(&bound), &size) != 0) {
      return absl::ErrnoToStatus(errno,
                                 absl::StrCat("cannot listen on ", place.host, ":", place.port));
    }
    address_ = absl::StrCat("http://", place.host, ":", ntohs(bound.sin6_port), "/metrics");
    evhttp_set_max_headers_size(http_.get(), kMaxRequestBytes);
    evhttp_set_max_body_size(http_.get(), kMaxRequestBytes);
    evhttp_set_timeout(http_.get(), kPatienceSeconds);
    evhttp_set_cb(http_.get(), "/metrics", Answer, &engine);
    const auto stop = [](int, int16_t, void* loop) {
      event_base_loopbreak(static_cast<event_base*>(loop));
    };
    event_base_once(loop_.get(), stop_.get(), EV_READ, stop, loop_.get(), nullptr);
    return thread_.emplace([this] { event_base_dispatch(loop_.get()); }).has_started()
               ? absl::OkStatus()
               : absl::ResourceExhaustedError("cannot start a thread");
  }

  std::string address() const override { return address_; }
  void BeginDraining() override {}

 private:
  const Descriptor stop_{eventfd(0, EFD_CLOEXEC)};
  const std::unique_ptr<event_base, void (*)(event_base*)> loop_{event_base_new(), event_base_free};
  const std::unique_ptr<evhttp, void (*)(evhttp*)> http_{evhttp_new(loop_.get()), evhttp_free};
  std::string address_;
  std::optional<Thread> thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> ListenForMetrics(Backend& backend,
                                                           const std::string& address) {
  MLIRD_ASSIGN_OR_RETURN(const HostPort place, SplitHostPort(address));
  MLIRD_RETURN_IF_ERROR(CheckCanListen(address));
  auto listener = std::make_unique<MetricsListener>();
  MLIRD_RETURN_IF_ERROR(listener->Start(backend.engine, place));
  return listener;
}

}  // namespace mlird

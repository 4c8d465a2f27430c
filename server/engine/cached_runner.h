#ifndef MLIRD_SERVER_ENGINE_CACHED_RUNNER_H_
#define MLIRD_SERVER_ENGINE_CACHED_RUNNER_H_

#include <map>
#include <string>

#include "absl/functional/function_ref.h"
#include "mlird/v1/toolchain_service.pb.h"
#include "server/cache/result_cache.h"
#include "server/cache/shared_runs.h"
#include "server/engine/order.h"
#include "server/engine/resumer.h"
#include "server/scheduler/queue.h"
#include "server/scheduler/run_options.h"

namespace mlird {

// Answers a job from the cache, or from an equal job that is running, and otherwise runs it and
// stores its result. Thread-safe.
//
// A job waits only for one that has a slot and the same limits, so it never inherits another
// caller's place in the queue, time-out or cancellation.
class CachedRunner {
 public:
  struct Request {
    const v1::Job& job;
    const v1::Toolchain& toolchain;
    // What would run the job now.
    std::shared_ptr<const LoadedCode> code;
    // See BlobStore::IdentityOfBlobs(). It is asked before the job runs, and again after.
    absl::FunctionRef<absl::StatusOr<std::string>()> identify_blobs;
    JobQueue::Ticket& ticket;
    // Runs the job, which has its slot by then, by way of the function that it is given.
    absl::FunctionRef<absl::StatusOr<JobRun>(const RunChild&)> run;
  };

  explicit CachedRunner(const ResultCache::Options& options) : cache_(options) {}

  // `bypass` is null, or the reason not to ask the cache. Where the job is not run, only the
  // answer's `result` is set.
  absl::StatusOr<JobRun> Run(const Request& request, const char* bypass);

  v1::CacheStatus status() const { return cache_.status(); }

 private:
  struct Lookup;

  // Empty if it cannot be told.
  std::string IdentityOf(const std::shared_ptr<const LoadedCode>& code) ABSL_LOCKS_EXCLUDED(mutex_);
  absl::StatusOr<JobRun> RunOnce(const Lookup& lookup);
  absl::StatusOr<JobRun> Lead(const Lookup& lookup);
  absl::StatusOr<JobRun> RunAndStore(const Lookup& lookup);
  std::optional<v1::JobResult> Find(const Lookup& lookup, ResultCache::Reach reach);
  void Store(const Lookup& lookup, JobRun& run);
  JobRun Answer(const JobQueue::Ticket& ticket, v1::JobResult result);

  ResultCache cache_;
  Resumer resumer_{cache_};
  SharedRuns shared_runs_;
  absl::Mutex mutex_;
  std::map<std::weak_ptr<const LoadedCode>, std::string, std::owner_less<>> identities_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace mlird

#endif  // MLIRD_SERVER_ENGINE_CACHED_RUNNER_H_

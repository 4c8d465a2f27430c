#ifndef MLIRD_SERVER_CACHE_SHARED_RUNS_H_
#define MLIRD_SERVER_CACHE_SHARED_RUNS_H_

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "mlird/v1/result.pb.h"

namespace mlird {

// A run that equal jobs wait for. They read the other fields after `ended`.
struct SharedRun {
  absl::Notification ended;
  // What they may take for their own.
  std::optional<v1::JobResult> result;
  // Its caller gave up, so one of them should take over. Without this or a result, each runs.
  bool abandoned = false;
};

// The runs under way, by name. Thread-safe.
class SharedRuns {
 public:
  // Null if there is none.
  std::shared_ptr<const SharedRun> Find(const std::string& name) const ABSL_LOCKS_EXCLUDED(mutex_);

  // The same, but where it returns null the caller has begun the run, and has to end it.
  std::shared_ptr<const SharedRun> FindOrBegin(const std::string& name) ABSL_LOCKS_EXCLUDED(mutex_);

  // `result` may be null, and is copied only if a job waits.
  void End(const std::string& name, const v1::JobResult* result, bool abandoned)
      ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  mutable absl::Mutex mutex_;
  std::map<std::string, std::shared_ptr<SharedRun>> shared_runs_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace mlird

#endif  // MLIRD_SERVER_CACHE_SHARED_RUNS_H_

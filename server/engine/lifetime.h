#ifndef MLIRD_SERVER_ENGINE_LIFETIME_H_
#define MLIRD_SERVER_ENGINE_LIFETIME_H_

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "lib/base/descriptor.h"

namespace mlird {

// When the server started, and whether it has been told to stop. Thread-safe.
class Lifetime {
 public:
  // Takes over SIGTERM and SIGINT, so make it before any thread.
  Lifetime();

  // Jobs that still run after `grace` are to be cancelled. A later call can only shorten that.
  void RequestStop(absl::Duration grace) ABSL_LOCKS_EXCLUDED(mutex_);

  // For the main thread: returns after `duration`, or sooner on a signal or a request to stop. The
  // first signal gives jobs all the time that they need, and the second none.
  void Sleep(absl::Duration duration) ABSL_LOCKS_EXCLUDED(mutex_);

  bool IsStopping() const ABSL_LOCKS_EXCLUDED(mutex_);
  bool IsGraceOver() const ABSL_LOCKS_EXCLUDED(mutex_);
  absl::Duration Uptime() const { return absl::Now() - start_; }

 private:
  const absl::Time start_ = absl::Now();
  Descriptor signals_;
  Descriptor wake_;
  int signal_count_ = 0;
  mutable absl::Mutex mutex_;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Time grace_end_ ABSL_GUARDED_BY(mutex_) = absl::InfiniteFuture();
};

}  // namespace mlird

#endif  // MLIRD_SERVER_ENGINE_LIFETIME_H_

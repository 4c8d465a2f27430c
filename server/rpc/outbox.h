#ifndef MLIRD_SERVER_RPC_OUTBOX_H_
#define MLIRD_SERVER_RPC_OUTBOX_H_

#include <deque>
#include <functional>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "lib/base/thread.h"

namespace mlird {

// Sends the parts of an answer from a thread of its own, so that a client which is slow or stopped
// holds up neither its job nor that job's slot. The job's output limit bounds what waits here.
// Thread-safe.
class Outbox {
 public:
  // Waits until all is sent, or the call is cancelled.
  ~Outbox();

  bool is_open() const { return thread_.has_started(); }

  // Has `write` called in its turn. Progress that is still waiting gives way to the next part.
  void Post(std::function<void()> write, bool is_progress) ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  void Deliver() ABSL_LOCKS_EXCLUDED(mutex_);

  absl::Mutex mutex_;
  std::deque<std::function<void()>> waiting_ ABSL_GUARDED_BY(mutex_);
  bool last_is_progress_ ABSL_GUARDED_BY(mutex_) = false;
  bool is_closed_ ABSL_GUARDED_BY(mutex_) = false;
  Thread thread_{[this] { Deliver(); }};
};

// The refusal of a call for which no thread could be started. A client tries again.
absl::Status OutOfThreadsError();

}  // namespace mlird

#endif  // MLIRD_SERVER_RPC_OUTBOX_H_

#ifndef MLIRD_SERVER_SCHEDULER_WATCHDOG_H_
#define MLIRD_SERVER_SCHEDULER_WATCHDOG_H_

#include <atomic>
#include <functional>
#include <set>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "lib/job/outcome.h"
#include "server/scheduler/worker_process.h"

namespace mlird {

// One thread that looks at every running child a hundred times a second, and ends those that have
// passed a limit or lost their caller. It is not the job's own thread, because that can be blocked
// on a slow client. Thread-safe. Runs in the server.
class Watchdog {
 public:
  // The callbacks run on the watchdog's thread.
  struct Terms {
    Limits limits;
    bool sealed = true;
    // What a sealed child was sent, which does not count as its memory.
    uint64_t sent_bytes = 0;
    std::function<bool()> is_cancelled;
    std::function<uint64_t()> output_bytes;
    // If set, told each time whether the child did nothing but wait since the last time.
    std::function<void(bool)> on_waiting;
  };

  // Has `child` watched for as long as this lives.
  class Guard {
   public:
    Guard(Watchdog& watchdog, const ChildProcess& child, Terms terms);
    ~Guard();

    // Ends the child, unless it is being ended already.
    void End(Stop reason);
    Stop stop() const;
    // See ChildExit.
    bool was_held_up() const;

   private:
    friend class Watchdog;

    void Inspect(absl::Time now);
    void BeginEnding(Stop reason, absl::Time now);

    Watchdog& watchdog_;
    const ChildProcess& child_;
    const Terms terms_;
    // Under the watchdog's mutex.
    absl::Time last_look_ = absl::Now();
    absl::Duration run_time_;
    absl::Duration stopped_time_;
    bool was_held_up_ = false;
    Stop stop_ = Stop::kNone;
    absl::Time kill_time_ = absl::InfiniteFuture();
    absl::Duration cpu_time_;
  };

  Watchdog() = default;
  ~Watchdog();

 private:
  void Patrol() ABSL_LOCKS_EXCLUDED(mutex_);

  absl::Mutex mutex_;
  absl::CondVar wake_;
  std::set<Guard*> guards_ ABSL_GUARDED_BY(mutex_);
  bool asleep_ ABSL_GUARDED_BY(mutex_) = false;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_{[this] { Patrol(); }};
};

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_WATCHDOG_H_

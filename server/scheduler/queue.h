#ifndef MLIRD_SERVER_SCHEDULER_QUEUE_H_
#define MLIRD_SERVER_SCHEDULER_QUEUE_H_

#include <atomic>
#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "lib/base/call.h"
#include "lib/job/limits.h"

namespace mlird {

enum class Priority {
  kNormal,
  // A question that takes a moment. A few of these run at once without a slot.
  kPrompt,
  // Work that nobody asked for. It needs no slot and is not listed, since it is let in only while
  // there is no other job, and is cancelled by the next one.
  kBackground,
};

// Hands out a fixed number of slots. A free one goes to the waiting caller who has the fewest, or
// among those to the one served longest ago; one caller's connections take turns.
// Thread-safe. Runs in the server.
class JobQueue {
 public:
  // A job's place, from its arrival until this is destroyed.
  class Ticket {
   public:
    ~Ticket();

    uint64_t id() const { return id_; }
    const Caller& caller() const { return call_.caller; }
    // Until it was last given its turn.
    absl::Duration queue_time() const { return start_ - arrival_; }
    absl::Duration run_time() const { return absl::Now() - start_; }
    bool IsCancelled() const { return cancelled_ || call_.is_cancelled(); }

    // Joins the line for a slot, unless the job is in it or has one. Unavailable if there is no
    // room.
    absl::Status LineUp();

    // For a job that waits for an equal one: it gives up its slot, and counts as waiting. False,
    // with nothing changed, if as many do that as the queue may hold.
    bool Park();

    // Gives up the slot of a job that has only its result left to put away.
    void GiveUpSlot();

    // Lines up, and returns once the job has a slot or is cancelled.
    absl::Status AwaitTurn();

    absl::Status CancelledError() const;

    // A job that waits on its caller's pipe lends its slot, since the job at the pipe's other end
    // may be in the queue. It takes the slot back at once, even if that makes one too many.
    void SetLending(bool lending);

   private:
    friend class JobQueue;
    enum class State { kReceived, kParked, kWaiting, kRunning, kLending, kRunningPromptly };

    Ticket(JobQueue& queue, uint64_t id, const Call& call, std::string description, uint64_t bytes,
           Priority priority);

    JobQueue& queue_;
    const uint64_t id_;
    const Call call_;
    const std::string description_;
    const uint64_t bytes_;
    const Priority priority_;
    const absl::Time arrival_ = absl::Now();
    absl::Time start_ = arrival_;
    std::atomic<bool> cancelled_ = false;
    // Under the queue's mutex.
    State state_ = State::kReceived;
    absl::CondVar changed_;
  };

  struct Entry {
    uint64_t id;
    std::string caller;
    std::string description;
    absl::Time arrival;
    bool running;
    std::string client;
  };

  struct Load {
    int64_t running = 0;
    int64_t waiting = 0;
    uint64_t waiting_bytes = 0;
  };

  JobQueue(int64_t slots, const Limits& limits) : slots_(slots), limits_(limits) {}

  // A job that needs a slot goes on to LineUp(). Unavailable if the queue is closed. `bytes` is
  // what the job holds while it waits.
  absl::StatusOr<std::unique_ptr<Ticket>> Receive(const Call& call, std::string description,
                                                  uint64_t bytes,
                                                  Priority priority = Priority::kNormal)
      ABSL_LOCKS_EXCLUDED(mutex_);

  // Those that `viewer` may see, oldest first.
  std::vector<Entry> List(const Caller& viewer) const ABSL_LOCKS_EXCLUDED(mutex_);
  // False if `viewer` sees no such job.
  bool Cancel(const Caller& viewer, uint64_t id) ABSL_LOCKS_EXCLUDED(mutex_);
  void CancelAll() ABSL_LOCKS_EXCLUDED(mutex_);

  // Refuses every job from now on. Those that are in still run.
  void Close() ABSL_LOCKS_EXCLUDED(mutex_);

  int64_t slots() const { return slots_; }
  Load load() const ABSL_LOCKS_EXCLUDED(mutex_);
  // How long there has been no job, or zero while there is one.
  absl::Duration IdleTime() const ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  struct CallerState {
    int64_t running = 0;
    uint64_t last_turn = 0;
    // The connections with waiting jobs, in the order of their turns, and those jobs.
    std::list<std::string> turns;
    std::map<std::string, std::deque<Ticket*>> waiting;
  };

  absl::Status CheckRoom(const Call& call, uint64_t bytes) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  Load LoadWithParked() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  // False if too many do so already.
  bool RunPromptly(Ticket& ticket) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Dispatch() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void StopWaiting(Ticket& ticket) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Takes the job out of the line or its slot.
  void Withdraw(Ticket& ticket) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Leave(Ticket& ticket) ABSL_LOCKS_EXCLUDED(mutex_);

  const int64_t slots_;
  const Limits limits_;
  mutable absl::Mutex mutex_;
  std::map<uint64_t, Ticket*> tickets_ ABSL_GUARDED_BY(mutex_);
  std::set<Ticket*> background_ ABSL_GUARDED_BY(mutex_);
  std::set<Ticket*> prompt_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, CallerState> callers_ ABSL_GUARDED_BY(mutex_);
  Load load_ ABSL_GUARDED_BY(mutex_);
  Load parked_ ABSL_GUARDED_BY(mutex_);
  int64_t lending_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t last_id_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t last_turn_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Time last_busy_ ABSL_GUARDED_BY(mutex_) = absl::Now();
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_QUEUE_H_

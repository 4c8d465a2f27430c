#ifndef MLIRD_SERVER_CRASHES_IDLE_REDUCER_H_
#define MLIRD_SERVER_CRASHES_IDLE_REDUCER_H_

#include <optional>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "server/crashes/store/crash_store.h"
#include "server/engine/engine.h"

namespace mlird {

// Reduces stored crashes, on a thread of its own, while the server has no job. That does not keep a
// server from its idle exit. Thread-safe.
class IdleReducer {
 public:
  IdleReducer(Engine& engine, CrashStore& store) : engine_(engine), store_(store) {}
  ~IdleReducer();

  // The store may have something new.
  void Notify() ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  // A reduction that had to give way.
  struct Paused {
    std::string id;
    std::string owner;
    v1::Crash best;
    absl::Duration spent;
  };

  void Work() ABSL_LOCKS_EXCLUDED(mutex_);
  // False if it is time to end.
  bool AwaitTurn() ABSL_LOCKS_EXCLUDED(mutex_);
  bool MustGiveWay() const ABSL_LOCKS_EXCLUDED(mutex_);
  // Cancelled if it had to give way.
  absl::Status ReduceStored(const v1::StoredCrash& stored);

  Engine& engine_;
  CrashStore& store_;
  // For the thread alone.
  std::optional<Paused> paused_;
  mutable absl::Mutex mutex_;
  // At first, for what an earlier server left.
  bool has_work_ ABSL_GUARDED_BY(mutex_) = true;
  bool ending_ ABSL_GUARDED_BY(mutex_) = false;
  absl::CondVar changed_;
  std::thread thread_{[this] { Work(); }};
};

}  // namespace mlird

#endif  // MLIRD_SERVER_CRASHES_IDLE_REDUCER_H_

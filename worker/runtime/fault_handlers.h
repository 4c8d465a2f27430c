// Writes to the flight record how a child's threads end. Everything behind this header can run in a
// signal handler, so it takes no lock and allocates nothing. Thread-safe.

#ifndef MLIRD_WORKER_RUNTIME_FAULT_HANDLERS_H_
#define MLIRD_WORKER_RUNTIME_FAULT_HANDLERS_H_

#include <initializer_list>
#include <span>
#include <string_view>

#include "lib/wire/flight_record.h"

namespace mlird {

// What this thread is doing. The recorder keeps it, and the handlers read it.
extern constinit thread_local StepId current_step;

// Call it once, on the main thread. `clean_up` runs just before the process dies of a signal, and
// has to be safe in a handler.
void WatchForFaults(FlightRecord& record, void (*clean_up)());

// Takes the signals back from handlers that were installed since. With `hand_on`, the first fault
// goes on to the handler that was replaced, once it is recorded.
void ReinstallFaultHandlers(bool hand_on);

bool IsFaultSignal(int number);

// While it lives, the thread that made it has a stack for handlers, and is asked for last words.
class WatchedThread {
 public:
  static constexpr size_t kStackBytes = 128 << 10;

  explicit WatchedThread(std::span<char, kStackBytes> handler_stack);
  WatchedThread(const WatchedThread&) = delete;
  ~WatchedThread();

 private:
  size_t index_ = 0;
};

// For a thread that is about to end the process. If another has failed first, it never returns, so
// that there is one report and that one is whole.
void RecordFailure(Failure failure, std::initializer_list<std::string_view> message = {});

// Marks this thread's step as the place of an error, unless one is marked. The job goes on.
void RecordError();

// Ends the process as the recorded failure would have, had nothing recovered from it.
[[noreturn]] void DieOfRecordedFailure(int exit_code);

}  // namespace mlird

#endif  // MLIRD_WORKER_RUNTIME_FAULT_HANDLERS_H_

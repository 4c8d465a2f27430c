// The C library's calls that a crash report has to know of.

#include <pthread.h>

#include <memory>

#include "lib/base/seam.h"
#include "worker/runtime/fault_handlers.h"

namespace mlird {
namespace {

struct ThreadStart {
  void* (*function)(void*);
  void* argument;
  char handler_stack[WatchedThread::kStackBytes];
};

// A thread does not inherit a stack for signal handlers, and without one its stack overflow kills
// the process before any handler runs.
void* RunWatchedThread(void* argument) {
  const std::unique_ptr<ThreadStart> start(static_cast<ThreadStart*>(argument));
  const WatchedThread watched(start->handler_stack);
  return start->function(start->argument);
}

}  // namespace

MLIRD_SEAM(
    int, CreateThread,
    (pthread_t* thread, const pthread_attr_t* attributes, void* (*function)(void*), void* argument),
    "pthread_create") {
  ThreadStart* start = std::make_unique_for_overwrite<ThreadStart>().release();
  start->function = function;
  start->argument = argument;
  const int error = RealCreateThread(thread, attributes, RunWatchedThread, start);
  if (error != 0) delete start;
  return error;
}

MLIRD_SEAM(void, AssertFail,
           (const char* condition, const char* file, unsigned line, const char* function),
           "__assert_fail") {
  RecordFailure(Failure::kAssertion, {condition, ", in ", file});
  RealAssertFail(condition, file, line, function);
}

}  // namespace mlird

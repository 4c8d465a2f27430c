// Linked into every sanitized program, because Debian's abseil, protobuf and gRPC are not
// instrumented.

#include "absl/synchronization/mutex.h"
#include "lib/base/seam.h"

// NOLINTBEGIN(bugprone-reserved-identifier)

// A container that instrumented and other code both change is wrongly taken to overflow.
extern "C" const char* __asan_default_options() { return "detect_container_overflow=0"; }
extern "C" const char* __ubsan_default_options() { return "print_stacktrace=1"; }

// In code that is not instrumented, it sees the calls to the C library but not the atomics that
// order them.
extern "C" const char* __tsan_default_options() {
  return "halt_on_error=1 ignore_interceptors_accesses=1 detect_deadlocks=0 report_thread_leaks=0";
}

#if __has_feature(thread_sanitizer)

extern "C" void __tsan_acquire(void* address);
extern "C" void __tsan_release(void* address);

// These tell ThreadSanitizer of the order that an absl::Mutex makes.
namespace mlird {

using absl::CondVar;
using absl::Mutex;

void RealLock(Mutex* mutex) MLIRD_REAL("_ZN4absl7debian35Mutex4LockEv");
void WrapLock(Mutex* mutex) MLIRD_WRAP("_ZN4absl7debian35Mutex4LockEv");
void WrapLock(Mutex* mutex) {
  RealLock(mutex);
  __tsan_acquire(mutex);
}

bool RealTryLock(Mutex* mutex) MLIRD_REAL("_ZN4absl7debian35Mutex7TryLockEv");
bool WrapTryLock(Mutex* mutex) MLIRD_WRAP("_ZN4absl7debian35Mutex7TryLockEv");
bool WrapTryLock(Mutex* mutex) {
  const bool locked = RealTryLock(mutex);
  if (locked) __tsan_acquire(mutex);
  return locked;
}

void RealUnlock(Mutex* mutex) MLIRD_REAL("_ZN4absl7debian35Mutex6UnlockEv");
void WrapUnlock(Mutex* mutex) MLIRD_WRAP("_ZN4absl7debian35Mutex6UnlockEv");
void WrapUnlock(Mutex* mutex) {
  __tsan_release(mutex);
  RealUnlock(mutex);
}

// For a call that lets go of the mutex while it waits.
struct Waiting {
  explicit Waiting(Mutex* mutex) : mutex(mutex) { __tsan_release(mutex); }
  ~Waiting() { __tsan_acquire(mutex); }
  Mutex* mutex;
};

void RealWait(CondVar* signal, Mutex* mutex)
    MLIRD_REAL("_ZN4absl7debian37CondVar4WaitEPNS0_5MutexE");
void WrapWait(CondVar* signal, Mutex* mutex)
    MLIRD_WRAP("_ZN4absl7debian37CondVar4WaitEPNS0_5MutexE");
void WrapWait(CondVar* signal, Mutex* mutex) {
  const Waiting waiting(mutex);
  RealWait(signal, mutex);
}

bool RealWaitFor(CondVar* signal, Mutex* mutex, absl::Duration time)
    MLIRD_REAL("_ZN4absl7debian37CondVar15WaitWithTimeoutEPNS0_5MutexENS0_8DurationE");
bool WrapWaitFor(CondVar* signal, Mutex* mutex, absl::Duration time)
    MLIRD_WRAP("_ZN4absl7debian37CondVar15WaitWithTimeoutEPNS0_5MutexENS0_8DurationE");
bool WrapWaitFor(CondVar* signal, Mutex* mutex, absl::Duration time) {
  const Waiting waiting(mutex);
  return RealWaitFor(signal, mutex, time);
}

bool RealWaitUntil(CondVar* signal, Mutex* mutex, absl::Time time)
    MLIRD_REAL("_ZN4absl7debian37CondVar16WaitWithDeadlineEPNS0_5MutexENS0_4TimeE");
bool WrapWaitUntil(CondVar* signal, Mutex* mutex, absl::Time time)
    MLIRD_WRAP("_ZN4absl7debian37CondVar16WaitWithDeadlineEPNS0_5MutexENS0_4TimeE");
bool WrapWaitUntil(CondVar* signal, Mutex* mutex, absl::Time time) {
  const Waiting waiting(mutex);
  return RealWaitUntil(signal, mutex, time);
}

// The same for a call that waits for a condition, which any thread that has the mutex may evaluate.
struct WaitingFor : Waiting {
  WaitingFor(Mutex* mutex, const absl::Condition& wanted) : Waiting(mutex), wanted(wanted) {}

  [[clang::no_sanitize("thread")]] static bool Holds(void* self) {
    const WaitingFor& waiting = *static_cast<WaitingFor*>(self);
    __tsan_acquire(waiting.mutex);
    const bool result = waiting.wanted.Eval();
    __tsan_release(waiting.mutex);
    return result;
  }

  const absl::Condition& wanted;
  const absl::Condition ordered{Holds, static_cast<void*>(this)};
};

void RealAwait(Mutex* mutex, const absl::Condition& condition)
    MLIRD_REAL("_ZN4absl7debian35Mutex5AwaitERKNS0_9ConditionE");
void WrapAwait(Mutex* mutex, const absl::Condition& condition)
    MLIRD_WRAP("_ZN4absl7debian35Mutex5AwaitERKNS0_9ConditionE");
void WrapAwait(Mutex* mutex, const absl::Condition& condition) {
  const WaitingFor waiting(mutex, condition);
  RealAwait(mutex, waiting.ordered);
}

void RealLockWhen(Mutex* mutex, const absl::Condition& condition)
    MLIRD_REAL("_ZN4absl7debian35Mutex8LockWhenERKNS0_9ConditionE");
void WrapLockWhen(Mutex* mutex, const absl::Condition& condition)
    MLIRD_WRAP("_ZN4absl7debian35Mutex8LockWhenERKNS0_9ConditionE");
void WrapLockWhen(Mutex* mutex, const absl::Condition& condition) {
  const WaitingFor waiting(mutex, condition);
  RealLockWhen(mutex, waiting.ordered);
}

bool RealAwaitFor(Mutex* mutex, const absl::Condition& condition, absl::Duration time)
    MLIRD_REAL("_ZN4absl7debian35Mutex16AwaitWithTimeoutERKNS0_9ConditionENS0_8DurationE");
bool WrapAwaitFor(Mutex* mutex, const absl::Condition& condition, absl::Duration time)
    MLIRD_WRAP("_ZN4absl7debian35Mutex16AwaitWithTimeoutERKNS0_9ConditionENS0_8DurationE");
bool WrapAwaitFor(Mutex* mutex, const absl::Condition& condition, absl::Duration time) {
  const WaitingFor waiting(mutex, condition);
  return RealAwaitFor(mutex, waiting.ordered, time);
}

bool RealLockWhenFor(Mutex* mutex, const absl::Condition& condition, absl::Duration time)
    MLIRD_REAL("_ZN4absl7debian35Mutex19LockWhenWithTimeoutERKNS0_9ConditionENS0_8DurationE");
bool WrapLockWhenFor(Mutex* mutex, const absl::Condition& condition, absl::Duration time)
    MLIRD_WRAP("_ZN4absl7debian35Mutex19LockWhenWithTimeoutERKNS0_9ConditionENS0_8DurationE");
bool WrapLockWhenFor(Mutex* mutex, const absl::Condition& condition, absl::Duration time) {
  const WaitingFor waiting(mutex, condition);
  return RealLockWhenFor(mutex, waiting.ordered, time);
}

}  // namespace mlird

#endif

// NOLINTEND(bugprone-reserved-identifier)

#include "server/scheduler/watchdog.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "lib/wire/zygote_protocol.h"
#include "server/scheduler/process_usage.h"

namespace mlird {
namespace {

constexpr absl::Duration kTick = absl::Milliseconds(10);
// Between the first signal and SIGKILL. A child that heeds the first ends itself sooner.
constexpr absl::Duration kGrace = absl::Milliseconds(200);

// A longer gap between two looks means that the server was stopped, which is not the job's time.
constexpr absl::Duration kLongestGap = absl::Milliseconds(250);

}  // namespace

Watchdog::Guard::Guard(Watchdog& watchdog, const ChildProcess& child, Terms terms)
    : watchdog_(watchdog), child_(child), terms_(std::move(terms)) {
  const absl::MutexLock lock(&watchdog_.mutex_);
  watchdog_.guards_.insert(this);
  if (watchdog_.asleep_) watchdog_.wake_.Signal();
}

Watchdog::Guard::~Guard() {
  const absl::MutexLock lock(&watchdog_.mutex_);
  watchdog_.guards_.erase(this);
  if (terms_.on_waiting) terms_.on_waiting(false);
}

void Watchdog::Guard::End(Stop reason) {
  const absl::MutexLock lock(&watchdog_.mutex_);
  if (stop_ == Stop::kNone) BeginEnding(reason, absl::Now());
}

Stop Watchdog::Guard::stop() const {
  const absl::MutexLock lock(&watchdog_.mutex_);
  return stop_;
}

bool Watchdog::Guard::was_held_up() const {
  const absl::MutexLock lock(&watchdog_.mutex_);
  return was_held_up_;
}

void Watchdog::Guard::BeginEnding(Stop reason, absl::Time now) {
  stop_ = reason;
  kill_time_ = now + kGrace;
  if (reason != Stop::kCancelled) {
    child_.Signal(kLastWordsSignal);
  } else {
    // On SIGTERM, LLVM removes the output file that it was writing.
    child_.Signal(terms_.sealed ? SIGKILL : SIGTERM);
  }
}

void Watchdog::Guard::Inspect(absl::Time now) {
  if (stop_ != Stop::kNone) {
    if (now < kill_time_) return;
    kill_time_ = absl::InfiniteFuture();
    child_.Signal(SIGKILL);
    // Frees the job's thread even if another process has the channel's other end.
    shutdown(child_.channel.get(), SHUT_RDWR);
    return;
  }
  const absl::Duration gap = std::min(now - std::exchange(last_look_, now), kLongestGap);
  run_time_ += gap;
  if (run_time_ < kTick) return;

  const ProcessUsage usage = MeasureProcess(child_.pid);
  if (usage.is_stopped) stopped_time_ += gap;
  const uint64_t file_bytes = terms_.sealed ? OpenFileBytes(child_.pid) : 0;
  if (terms_.is_cancelled()) {
    BeginEnding(Stop::kCancelled, now);
  } else if (usage.memory_bytes + file_bytes > terms_.limits.memory_bytes + terms_.sent_bytes) {
    BeginEnding(Stop::kMemory, now);
  } else if (terms_.output_bytes() > terms_.limits.output_bytes) {
    BeginEnding(Stop::kOutput, now);
  } else if (run_time_ > terms_.limits.timeout) {
    was_held_up_ =
        stopped_time_ > run_time_ / 10 || (usage.is_sleeping && WaitsForStream(child_.pid));
    BeginEnding(Stop::kTime, now);
  } else if (terms_.on_waiting) {
    terms_.on_waiting(usage.is_sleeping && usage.cpu_time == cpu_time_);
  }
  cpu_time_ = usage.cpu_time;
}

Watchdog::~Watchdog() {
  {
    const absl::MutexLock lock(&mutex_);
    stopping_ = true;
    wake_.Signal();
  }
  thread_.join();
}

void Watchdog::Patrol() {
  const absl::MutexLock lock(&mutex_);
  while (!stopping_) {
    asleep_ = guards_.empty();
    wake_.WaitWithTimeout(&mutex_, asleep_ ? absl::InfiniteDuration() : kTick);
    const absl::Time now = absl::Now();
    for (Guard* guard : guards_) guard->Inspect(now);
  }
}

}  // namespace mlird

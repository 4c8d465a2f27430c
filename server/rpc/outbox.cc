#include "server/rpc/outbox.h"

namespace mlird {

Outbox::~Outbox() {
  const absl::MutexLock lock(&mutex_);
  is_closed_ = true;
}

void Outbox::Post(std::function<void()> write, bool is_progress) {
  const absl::MutexLock lock(&mutex_);
  if (std::exchange(last_is_progress_, is_progress) && !waiting_.empty()) waiting_.pop_back();
  waiting_.push_back(std::move(write));
}

void Outbox::Deliver() {
  const auto has_news = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return is_closed_ || !waiting_.empty();
  };
  for (;;) {
    std::function<void()> write;
    {
      const absl::MutexLock lock(&mutex_, absl::Condition(&has_news));
      if (waiting_.empty()) return;
      write = std::move(waiting_.front());
      waiting_.pop_front();
    }
    write();
  }
}

absl::Status OutOfThreadsError() {
  return absl::UnavailableError(
      "the server cannot start a thread; its user is at the limit that 'ulimit -u' shows");
}

}  // namespace mlird

#include "server/engine/lifetime.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

namespace mlird {

Lifetime::Lifetime() : wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  signals_.Reset(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

void Lifetime::RequestStop(absl::Duration grace) {
  const absl::MutexLock lock(&mutex_);
  stopping_ = true;
  grace_end_ = std::min(grace_end_, absl::Now() + grace);
  eventfd_write(wake_.get(), 1);
}

void Lifetime::Sleep(absl::Duration duration) {
  pollfd watched[] = {{.fd = signals_.get(), .events = POLLIN},
                      {.fd = wake_.get(), .events = POLLIN}};
  poll(watched, std::size(watched), static_cast<int>(absl::ToInt64Milliseconds(duration)));
  signalfd_siginfo signal;
  if (read(signals_.get(), &signal, sizeof signal) > 0) {
    RequestStop(++signal_count_ == 1 ? absl::InfiniteDuration() : absl::ZeroDuration());
  }
  eventfd_t ignored = 0;
  eventfd_read(wake_.get(), &ignored);
}

bool Lifetime::IsStopping() const {
  const absl::MutexLock lock(&mutex_);
  return stopping_;
}

bool Lifetime::IsGraceOver() const {
  const absl::MutexLock lock(&mutex_);
  return absl::Now() >= grace_end_;
}

}  // namespace mlird

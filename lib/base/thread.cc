#include "lib/base/thread.h"

#include <csignal>
#include <memory>
#include <utility>

namespace mlird {
namespace {

void* Run(void* work) {
  (*std::unique_ptr<std::function<void()>>(static_cast<std::function<void()>*>(work)))();
  return nullptr;
}

}  // namespace

Thread::Thread(std::function<void()> work) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  auto* const owned = new std::function<void()>(std::move(work));
  if (pthread_t id = {}; pthread_create(&id, nullptr, Run, owned) == 0) {
    id_ = id;
  } else {
    delete owned;
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void Thread::Join() {
  if (id_) pthread_join(*std::exchange(id_, std::nullopt), nullptr);
}

void Thread::Detach() {
  if (id_) pthread_detach(*std::exchange(id_, std::nullopt));
}

}  // namespace mlird

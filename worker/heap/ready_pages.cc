#include "worker/heap/ready_pages.h"

#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <csignal>
#include <cstdint>

#include "worker/heap/malloc.h"

namespace mlird {
namespace {

constexpr size_t kHugePageBytes = 2 << 20;
// Only addresses, until they are used.
constexpr uint32_t kAreaPages = 32 << 10;
constexpr uint32_t kPagesAhead = 4;
constexpr int kPopulate = 23;  // MADV_POPULATE_WRITE, of Linux 5.14.

char* area = nullptr;
std::atomic<uint32_t> taken_pages = 0;

void* KeepReadying(void* /*argument*/) {
  for (uint32_t ready = 0; ready < kAreaPages; ++ready) {
    for (uint32_t taken = 0; ready >= (taken = taken_pages) + kPagesAhead;) taken_pages.wait(taken);
    if (madvise(area + ready * kHugePageBytes, kHugePageBytes, kPopulate) != 0) break;
  }
  return nullptr;
}

}  // namespace

void StartReadyingPages() {
  char* const start = MapForHeap((kAreaPages + 1) * kHugePageBytes, /*is_sparse=*/true);
  if (start == nullptr) return;
  area = start + -reinterpret_cast<uintptr_t>(start) % kHugePageBytes;
  madvise(area, kAreaPages * kHugePageBytes, MADV_HUGEPAGE);

  // The thread has no part in the job, so it is to get none of its signals.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  if (pthread_t thread = 0; pthread_create(&thread, nullptr, KeepReadying, nullptr) == 0) {
    pthread_detach(thread);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

char* TakeReadyPages(size_t bytes) {
  if (area == nullptr || bytes > 2 * kReadyStepBytes || taken_pages >= kAreaPages) return nullptr;
  const uint32_t pages = (bytes + kHugePageBytes - 1) / kHugePageBytes;
  const uint32_t first = taken_pages.fetch_add(pages);
  taken_pages.notify_one();
  return first + pages <= kAreaPages ? area + first * kHugePageBytes : nullptr;
}

}  // namespace mlird

// The kernel clears each new page for a heap, and in a virtual machine may first have to get it
// from the host. That is up to a quarter of a large compile. So a thread has the next few pages
// made ready, on another core if there is one. Thread-safe. Runs in a child.

#ifndef MLIRD_WORKER_HEAP_READY_PAGES_H_
#define MLIRD_WORKER_HEAP_READY_PAGES_H_

#include <cstddef>

namespace mlird {

// How much a heap should take at a time.
inline constexpr size_t kReadyStepBytes = 4 << 20;

void StartReadyingPages();

// As MapForHeap(). Null if the thread has not been started, or this is much more than a step.
char* TakeReadyPages(size_t bytes);

}  // namespace mlird

#endif  // MLIRD_WORKER_HEAP_READY_PAGES_H_

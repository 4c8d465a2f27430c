// Where a child's malloc gets its memory. It starts out as the C library's, which the stock tools
// use: a pass that reads freed or uninitialised memory then fails as it does there. A child may
// move on to one other heap, once, while it has one thread. Blocks go back to the heap that they
// came from.
//
// worker/heap implements this. A worker that is linked without it, as one with a sanitizer must
// be, keeps its own malloc, and the functions here do nothing.

#ifndef MLIRD_WORKER_RUNTIME_HEAP_H_
#define MLIRD_WORKER_RUNTIME_HEAP_H_

#include <cstdint>

namespace mlird {

// Call it in the parent.
void PrepareHeaps();

// jemalloc with huge pages. False if there is none, or the child has chosen a heap already.
bool UseFastHeap();

// A slow heap whose addresses and contents are the same in every run with the same options.
struct CheckedHeapOptions {
  // What new memory holds.
  uint8_t fill = 0;
  // With 0 addresses rise, with 1 they fall, and any other number is a seed for shuffling them.
  uint32_t scatter = 0;
  // Overwrites freed memory, which otherwise keeps its contents for a long time.
  bool poison = false;
  // Gives each block pages of its own, and makes them unreadable when it is freed.
  bool guard = false;
};
bool UseCheckedHeap(const CheckedHeapOptions& options);
// Whether there have been too many blocks to guard them all.
bool IsPastGuard();

// Whether `address` is in a guarded block that was freed. Safe in a signal handler.
bool IsInFreedBlock(uintptr_t address);

}  // namespace mlird

#endif  // MLIRD_WORKER_RUNTIME_HEAP_H_

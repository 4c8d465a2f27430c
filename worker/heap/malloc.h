// The program's malloc, which hands each call to one of several heaps.

#ifndef MLIRD_WORKER_HEAP_MALLOC_H_
#define MLIRD_WORKER_HEAP_MALLOC_H_

#include <cstddef>

namespace mlird {

// The functions of the same names, for memory that came from MapForHeap().
struct Heap {
  void* (*malloc)(size_t size);
  void* (*calloc)(size_t count, size_t size);
  void* (*realloc)(void* block, size_t size);
  void* (*memalign)(size_t alignment, size_t size);
  void (*free)(void* block);
  size_t (*usable_size)(void* block);
};

// False if a heap has been chosen already.
bool ChooseHeap(const Heap& heap);

// Zeroed pages, out of one range of addresses by which free() knows whose a block is. `bytes` is a
// multiple of the page size. Null if there is no room, or unless `is_sparse`, if the machine has
// less memory than that. Thread-safe after the first call.
char* MapForHeap(size_t bytes, bool is_sparse);

// Makes such pages unreadable, and keeps others from getting their addresses.
bool UnmapForHeap(void* start, size_t bytes);

}  // namespace mlird

#endif  // MLIRD_WORKER_HEAP_MALLOC_H_

// How a worker uses jemalloc.

#ifndef MLIRD_WORKER_DRIVER_ALLOCATOR_H_
#define MLIRD_WORKER_DRIVER_ALLOCATOR_H_

namespace mlird {

// Call it in the parent, when it has registered everything.
void PrepareAllocatorForForking();

// Call it in a new child.
void UseFreshMemory();

}  // namespace mlird

#endif  // MLIRD_WORKER_DRIVER_ALLOCATOR_H_

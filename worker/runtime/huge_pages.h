// How a worker uses jemalloc and the kernel's pages.

#ifndef MLIRD_WORKER_DRIVER_MEMORY_H_
#define MLIRD_WORKER_DRIVER_MEMORY_H_

namespace mlird {

// Call it in the parent, when it has registered everything.
void PrepareMemoryForForking();

// Call it in a new child.
void UseFreshMemory();

}  // namespace mlird

#endif  // MLIRD_WORKER_DRIVER_MEMORY_H_

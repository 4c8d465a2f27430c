// Where a child's malloc gets its memory. It starts out as the C library's, which the stock tools
// use: a pass that reads freed or uninitialised memory then fails as it does there. A child may
// move on to jemalloc, once, while it has one thread. Blocks go back to the heap that they
// came from.
//
// worker/heap implements this. A worker that is linked without it, as one with a sanitizer must
// be, keeps its own malloc, and the functions here do nothing.

#ifndef MLIRD_WORKER_RUNTIME_HEAP_H_
#define MLIRD_WORKER_RUNTIME_HEAP_H_

namespace mlird {

// Call it in the parent.
void PrepareHeaps();

// jemalloc with huge pages. False if there is none, or the child has chosen a heap already.
bool UseFastHeap();
// Makes the fast heap trade memory for page faults.
void KeepFreedPagesLonger(bool longer);

}  // namespace mlird

#endif  // MLIRD_WORKER_RUNTIME_HEAP_H_

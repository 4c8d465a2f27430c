// How a worker's parent makes itself cheap to fork.

#ifndef MLIRD_WORKER_RUNTIME_HUGE_PAGES_H_
#define MLIRD_WORKER_RUNTIME_HUGE_PAGES_H_

namespace mlird {

// Call it when the parent has registered everything.
void PreparePagesForForking();

}  // namespace mlird

#endif  // MLIRD_WORKER_RUNTIME_HUGE_PAGES_H_

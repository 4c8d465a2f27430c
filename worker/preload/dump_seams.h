// Listens to what a program without probes prints about its passes; see dumps.proto. LLVM's
// standard error is unbuffered, so each dump begins and ends with a write() of its own, which tells
// it from whatever else the program prints. Thread-safe. Runs in a child.

#ifndef MLIRD_WORKER_PRELOAD_DUMP_SEAMS_H_
#define MLIRD_WORKER_PRELOAD_DUMP_SEAMS_H_

#include <string>
#include <vector>

#include "worker/runtime/child.h"

namespace mlird {

// If the job has a ListenRequest, starts listening and adds its flags to `words`.
void ListenForDumps(Child& child, std::vector<std::string>& words);

// Reports the program's output, once all of it is written.
void FinishListening();

}  // namespace mlird

#endif  // MLIRD_WORKER_PRELOAD_DUMP_SEAMS_H_

// A program's memory in a run that has to be the same each time. New memory is filled, and an
// object with checks dies when it reaches beyond a block. Thread-safe. Runs in a child.

#ifndef MLIRD_WORKER_RUNNER_MEMORY_H_
#define MLIRD_WORKER_RUNNER_MEMORY_H_

#include <cstdint>

#include "llvm/ADT/StringMap.h"

namespace mlird {

// Adds the functions that take the place of malloc and its kin, and those of
// worker/driver/program/interface.h.
void WatchMemory(uint8_t fill, bool checks, llvm::StringMap<void*>& symbols);

}  // namespace mlird

#endif  // MLIRD_WORKER_RUNNER_MEMORY_H_

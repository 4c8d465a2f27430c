// What a running child uses, from /proc. RLIMIT_AS is no way to limit memory: it makes false
// crashes in pthread_create. And cgroups are not always there to be had.

#ifndef MLIRD_SERVER_SCHEDULER_PROCESS_USAGE_H_
#define MLIRD_SERVER_SCHEDULER_PROCESS_USAGE_H_

#include <sys/types.h>

#include <cstdint>

#include "absl/time/time.h"

namespace mlird {

// All zero for a process that is gone.
struct ProcessUsage {
  // Resident or swapped, without the pages of its program.
  uint64_t memory_bytes = 0;
  absl::Duration cpu_time;
  // Its main thread waits for something.
  bool is_sleeping = false;
  // By a signal or a debugger.
  bool is_stopped = false;
};

ProcessUsage MeasureProcess(pid_t pid);

// Whether its main thread is blocked in reading or writing.
bool WaitsForStream(pid_t pid);

// The size of the files that it has open besides its standard streams. Those of a sealed job are
// in memory, but for its blobs, which are left out.
uint64_t OpenFileBytes(pid_t pid);

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_PROCESS_USAGE_H_

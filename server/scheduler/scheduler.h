// Threads. A job belongs to the thread of the call that brought it. That thread waits in the queue,
// sends the job to a child, and reads the child's events until it ends; no other thread touches the
// job's data. One watchdog thread enforces the limits of all children, by asking their worker to
// signal them, and each supervisor has a thread that notices its worker's death. Where two locks
// are held, the watchdog's comes before the queue's.

#ifndef MLIRD_SERVER_SCHEDULER_SCHEDULER_H_
#define MLIRD_SERVER_SCHEDULER_SCHEDULER_H_

#include "server/cache/blob_store.h"
#include "server/scheduler/queue.h"
#include "server/scheduler/toolchains.h"
#include "server/scheduler/watchdog.h"

namespace mlird {

// What all jobs share. Thread-safe. Runs in the server.
struct Scheduler {
  const Limits limits;
  JobQueue queue;
  Toolchains toolchains;
  BlobStore blobs;
  Watchdog watchdog;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_SCHEDULER_H_

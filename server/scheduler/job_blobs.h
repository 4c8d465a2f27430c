#ifndef MLIRD_SERVER_SCHEDULER_JOB_BLOBS_H_
#define MLIRD_SERVER_SCHEDULER_JOB_BLOBS_H_

#include <map>
#include <string>

#include "mlird/v1/result.pb.h"
#include "server/cache/blob_store.h"
#include "server/scheduler/queue.h"

namespace mlird {

// The large files of one job, each opened once for all of its children. Not thread-safe. Runs in
// the server.
class JobBlobs {
 public:
  JobBlobs(BlobStore& store, const JobQueue::Ticket& ticket) : store_(store), ticket_(ticket) {}

  // Read-only, and with a position of its own.
  absl::StatusOr<Descriptor> Open(const v1::Blob& blob);

  // An empty file for a child's standard output: the one that `wanted` names, if the server can
  // reach that.
  absl::StatusOr<Descriptor> CreateOutput(const v1::Blob& wanted);
  // That file as the result's blob.
  absl::StatusOr<v1::Blob> KeepOutput(int fd);

 private:
  BlobStore& store_;
  const JobQueue::Ticket& ticket_;
  std::map<std::string, Descriptor> opened_;
  Descriptor callers_output_;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_JOB_BLOBS_H_

#ifndef MLIRD_SERVER_CACHE_BLOB_STORE_H_
#define MLIRD_SERVER_CACHE_BLOB_STORE_H_

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "absl/base/call_once.h"
#include "lib/base/call.h"
#include "lib/base/descriptor.h"
#include "lib/job/limits.h"
#include "mlird/v1/job.pb.h"
#include "server/cache/disk_tier.h"

namespace mlird {

// Turns a blob into a file, and back. The server's own user lends it by its path. Any other caller
// puts its chunks here, and has them alone: to know a digest is not to have the contents.
// Thread-safe. Runs in the server.
class BlobStore {
 public:
  BlobStore(std::string folder, const Limits& limits)
      : folder_(std::move(folder)), limits_(limits) {}

  // The indexes of the chunks that the caller still has to put.
  absl::StatusOr<std::vector<uint32_t>> FindMissing(const Caller& caller, const v1::Blob& blob);
  absl::Status Put(const Caller& caller, absl::string_view contents);
  absl::StatusOr<std::string> Get(const Caller& caller, const v1::Chunk& chunk);

  // Text that changes with the contents of the job's blobs, as far as the job itself does not.
  // Unavailable if a chunk is gone.
  absl::StatusOr<std::string> IdentityOfBlobs(const Caller& caller, const v1::Job& job);

  // One file with all of the blob. Putting it together from chunks takes a while.
  absl::StatusOr<Descriptor> Open(const Caller& caller, const v1::Blob& blob,
                                  const std::function<bool()>& is_cancelled);

  // A file on the store's disk, which is gone once it is closed.
  absl::StatusOr<Descriptor> CreateSpool();
  // Puts that file's chunks, for the caller to get.
  absl::StatusOr<v1::Blob> Keep(const Caller& caller, int spool);

  uint64_t received_bytes() const { return received_bytes_; }
  uint64_t stored_bytes() const;

 private:
  absl::Status Store(const Caller& caller, const v1::Chunk& chunk, absl::string_view contents);
  // Most servers never need it, and it has a thread.
  DiskTier& disk();

  const std::string folder_;
  const Limits limits_;
  absl::once_flag opening_;
  std::optional<DiskTier> disk_;
  std::atomic<bool> is_open_ = false;
  std::atomic<uint64_t> received_bytes_ = 0;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_CACHE_BLOB_STORE_H_

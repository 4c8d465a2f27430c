#include "server/scheduler/job_blobs.h"

#include <fcntl.h>

#include "lib/base/files.h"
#include "lib/base/status_macros.h"
#include "lib/job/blobs.h"

namespace mlird {
namespace {

absl::StatusOr<Descriptor> Reopen(const Descriptor& file, int flags) {
  Descriptor again(open(PathOfDescriptor(file.get()).c_str(), flags | O_CLOEXEC));
  if (!again.valid()) return absl::ErrnoToStatus(errno, "cannot open a large file for the job");
  return again;
}

}  // namespace

absl::StatusOr<Descriptor> JobBlobs::Open(const v1::Blob& blob) {
  Descriptor& file = opened_[blob.SerializeAsString()];
  if (!file.valid()) {
    MLIRD_ASSIGN_OR_RETURN(
        file, store_.Open(ticket_.caller(), blob, [this] { return ticket_.IsCancelled(); }));
  }
  return Reopen(file, O_RDONLY);
}

absl::StatusOr<Descriptor> JobBlobs::CreateOutput(const v1::Blob& wanted) {
  if (!callers_output_.valid() && ticket_.caller().is_owner && wanted.size() == 0) {
    callers_output_ = OpenAtPath(wanted, O_RDWR).value_or(Descriptor());
  }
  if (!callers_output_.valid()) return store_.CreateSpool();
  // ext4 would write an emptied file to disk as it is closed, even one that was empty before.
  return Reopen(callers_output_, FileSize(callers_output_.get()) > 0 ? O_RDWR | O_TRUNC : O_RDWR);
}

absl::StatusOr<v1::Blob> JobBlobs::KeepOutput(int fd) {
  if (!callers_output_.valid()) return store_.Keep(ticket_.caller(), fd);
  v1::Blob blob;
  blob.set_size(FileSize(fd));
  return blob;
}

}  // namespace mlird

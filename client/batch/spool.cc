#include "client/batch/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "client/render/exit_codes.h"
#include "lib/base/process.h"
#include "lib/base/status_macros.h"

namespace mlird {
namespace {

struct Place {
  uint64_t offset;
  uint64_t size;
};

absl::Status SpoolError() {
  return AsWriteError(
      absl::ErrnoToStatus(errno, "cannot keep the report in a temporary file (see TMPDIR)"));
}

absl::StatusOr<Descriptor> CreateNamelessFile() {
  const std::string folder = GetEnvironment("TMPDIR");
  std::string path = (folder.empty() ? "/tmp" : folder) + "/mlird-batch-XXXXXX";
  Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (!file.valid() || unlink(path.c_str()) != 0) return SpoolError();
  return file;
}

}  // namespace

absl::StatusOr<Spool> Spool::Create() {
  Spool spool;
  MLIRD_ASSIGN_OR_RETURN(spool.records_, CreateNamelessFile());
  MLIRD_ASSIGN_OR_RETURN(spool.places_, CreateNamelessFile());
  return spool;
}

void Spool::Put(uint64_t index, absl::string_view record) {
  const Place place = {.offset = bytes_, .size = record.size()};
  bytes_ += record.size();
  if (!WriteAll(records_.get(), record).ok() ||
      pwrite(places_.get(), &place, sizeof place, index * sizeof place) != sizeof place) {
    status_.Update(SpoolError());
  }
}

absl::Status Spool::WriteTo(int fd, absl::string_view separator) const {
  MLIRD_RETURN_IF_ERROR(status_);
  absl::string_view before;
  Place place = {};
  for (off_t at = 0; pread(places_.get(), &place, sizeof place, at) == sizeof place;
       at += sizeof place) {
    if (place.size == 0) continue;
    std::string record(place.size, '\0');
    if (pread(records_.get(), record.data(), record.size(), place.offset) != std::ssize(record)) {
      return SpoolError();
    }
    MLIRD_RETURN_IF_ERROR(WriteAll(fd, std::exchange(before, separator)));
    MLIRD_RETURN_IF_ERROR(WriteAll(fd, record));
  }
  return absl::OkStatus();
}

}  // namespace mlird

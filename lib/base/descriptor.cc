#include "lib/base/descriptor.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "absl/strings/str_cat.h"
#include "lib/base/status_macros.h"
#include "lib/base/units.h"

namespace mlird {
namespace {

// For a descriptor that someone else has made non-blocking.
bool WaitIfBusy(int fd, int16_t events) {
  if (errno == EINTR) return true;
  if (errno != EAGAIN) return false;
  pollfd ready = {.fd = fd, .events = events};
  poll(&ready, 1, -1);
  return true;
}

}  // namespace

void Descriptor::Reset(int fd) {
  if (fd_ >= 0) close(fd_);
  fd_ = fd;
}

absl::StatusOr<Descriptor> CreateMemoryFile(absl::string_view contents) {
  Descriptor file(memfd_create("mlird", MFD_CLOEXEC));
  if (!file.valid()) return absl::ErrnoToStatus(errno, "cannot create a file in memory");
  if (!contents.empty()) {
    MLIRD_RETURN_IF_ERROR(WriteAll(file.get(), contents));
    lseek(file.get(), 0, SEEK_SET);
  }
  return file;
}

absl::Status WriteAll(int fd, absl::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (!WaitIfBusy(fd, POLLOUT)) {
      return absl::ErrnoToStatus(errno, "write failed");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadAll(int fd, uint64_t max_bytes) {
  const uint64_t known_size = FileSize(fd);
  std::string bytes;
  size_t used = 0;
  while (std::max<uint64_t>(used, known_size) <= max_bytes) {
    if (used == bytes.size()) bytes.resize(std::max<uint64_t>({known_size + 1, used * 2, 4096}));
    const ssize_t count = read(fd, bytes.data() + used, bytes.size() - used);
    if (count == 0) {
      bytes.resize(used);
      return bytes;
    }
    if (count > 0) {
      used += count;
    } else if (!WaitIfBusy(fd, POLLIN)) {
      return absl::ErrnoToStatus(errno, "read failed");
    }
  }
  return absl::ResourceExhaustedError(
      absl::StrCat("it is larger than the limit of ", FormatSize(max_bytes)));
}

absl::StatusOr<std::string> ReadFromStart(int fd, uint64_t max_bytes) {
  std::string bytes(std::min(FileSize(fd), max_bytes), '\0');
  size_t used = 0;
  while (used < bytes.size()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(fd, bytes.data() + used, bytes.size() - used, used));
    if (count < 0) return absl::ErrnoToStatus(errno, "read failed");
    if (count == 0) break;
    used += count;
  }
  bytes.resize(used);
  return bytes;
}

uint64_t FileSize(int fd) {
  struct stat info = {};
  return fstat(fd, &info) == 0 && S_ISREG(info.st_mode) ? info.st_size : 0;
}

bool IsReadable(int fd, int milliseconds) {
  pollfd ready = {.fd = fd, .events = POLLIN};
  return TEMP_FAILURE_RETRY(poll(&ready, 1, milliseconds)) > 0;
}

}  // namespace mlird

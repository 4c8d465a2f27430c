// File descriptors: an owner, and whole reads and writes.

#ifndef MLIRD_LIB_BASE_DESCRIPTOR_H_
#define MLIRD_LIB_BASE_DESCRIPTOR_H_

#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace mlird {

// Owns a descriptor, or nothing. Not thread-safe.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.Release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    Reset(other.Release());
    return *this;
  }
  ~Descriptor() { Reset(); }

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }
  int Release() { return std::exchange(fd_, -1); }
  void Reset(int fd = -1);

 private:
  int fd_ = -1;
};

// A file that lives in memory and has no name, so that nothing can be left behind. It holds
// `contents`, and is positioned at its start.
absl::StatusOr<Descriptor> CreateMemoryFile(absl::string_view contents = {});

absl::Status WriteAll(int fd, absl::string_view bytes);

// Reads to the end. More than `max_bytes` is a ResourceExhausted error.
absl::StatusOr<std::string> ReadAll(int fd, uint64_t max_bytes = UINT64_MAX);

// The first `max_bytes` of a regular file, whatever its position, which stays as it is.
absl::StatusOr<std::string> ReadFromStart(int fd, uint64_t max_bytes = UINT64_MAX);

// Zero for anything but a regular file.
uint64_t FileSize(int fd);

// Whether a read would return at once, or does within `milliseconds`. -1 waits without end.
bool IsReadable(int fd, int milliseconds = 0);

}  // namespace mlird

#endif  // MLIRD_LIB_BASE_DESCRIPTOR_H_

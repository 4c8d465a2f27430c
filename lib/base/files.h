// Whole files by name. Errors name the file.

#ifndef MLIRD_LIB_BASE_FILES_H_
#define MLIRD_LIB_BASE_FILES_H_

#include <cstdint>
#include <string>

#include "lib/base/descriptor.h"

namespace mlird {

absl::StatusOr<std::string> ReadFile(const std::string& path, uint64_t max_bytes = UINT64_MAX);

// Afterwards `path` holds either all of `contents` or what it held before. A link is followed, and
// a file keeps its permissions. Something that cannot be replaced, such as a device or a pipe, is
// written to.
absl::Status WriteFileAtomically(const std::string& path, absl::string_view contents);

// The same with the contents of `spool`, which takes the place of `path` without a copy if it was
// created beside it.
absl::Status WriteFileAtomically(const std::string& path, const Descriptor& spool);

// A file on disk that has no name, and so is never left behind: in the folder that `path` leads to
// if that can have one, and otherwise among the temporary files.
absl::StatusOr<Descriptor> CreateSpoolBeside(const std::string& path);

// Sets `part` to the `size` bytes at `offset` of a regular file, or to as many as there are.
absl::Status ReadPart(int fd, uint64_t offset, size_t size, std::string& part);

// Writes all of a regular file to `to`, a little at a time.
absl::Status CopyFile(int from, int to);

// A path to this process's descriptor, by which its user's other processes can open that too.
std::string PathOfDescriptor(int fd);

// Creates the folder, for this user alone, and those above it.
absl::Status CreatePrivateFolder(const std::string& path);

// Takes the exclusive lock on a file, which is created if need be, until the result is closed.
// Without `wait`, a lock that another holds is an AlreadyExists error.
absl::StatusOr<Descriptor> LockFile(const std::string& path, bool wait);

}  // namespace mlird

#endif  // MLIRD_LIB_BASE_FILES_H_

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

// Creates the folder, for this user alone, and those above it.
absl::Status CreatePrivateFolder(const std::string& path);

// Takes the exclusive lock on a file, which is created if need be, until the result is closed.
// Without `wait`, a lock that another holds is an AlreadyExists error.
absl::StatusOr<Descriptor> LockFile(const std::string& path, bool wait);

}  // namespace mlird

#endif  // MLIRD_LIB_BASE_FILES_H_

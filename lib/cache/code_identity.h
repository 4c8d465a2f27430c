#ifndef MLIRD_LIB_CACHE_CODE_IDENTITY_H_
#define MLIRD_LIB_CACHE_CODE_IDENTITY_H_

#include <sys/types.h>

#include <string>

#include "absl/status/statusor.h"

namespace mlird {

// A digest of the code in a running process: its program and the libraries that it has loaded, each
// by its ELF build id, or by its contents if it has none. No path or time goes in, nor do the
// system's own libraries, so it is equal on two machines with one build. It stays right when the
// program's file is replaced.
absl::StatusOr<std::string> CodeIdentity(pid_t pid);

}  // namespace mlird

#endif  // MLIRD_LIB_CACHE_CODE_IDENTITY_H_

#ifndef MLIRD_SERVER_CACHE_CODE_IDENTITY_H_
#define MLIRD_SERVER_CACHE_CODE_IDENTITY_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace mlird {

// A digest of the programs and libraries that are open as `files`, each by its ELF build id, or by
// its contents if it has none, and of the CPU's features that their arithmetic depends on. No path
// or time goes in, so it is equal on two like machines with one build.
absl::StatusOr<std::string> CodeIdentity(const std::vector<int>& files);

}  // namespace mlird

#endif  // MLIRD_SERVER_CACHE_CODE_IDENTITY_H_

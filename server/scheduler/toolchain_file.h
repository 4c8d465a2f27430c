// A v1::ToolchainFile as JSON: a shared server's configuration, and what a user's own keeps.

#ifndef MLIRD_SERVER_SCHEDULER_TOOLCHAIN_FILE_H_
#define MLIRD_SERVER_SCHEDULER_TOOLCHAIN_FILE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "mlird/v1/toolchain_service.pb.h"

namespace mlird {

// Relative paths in it are taken from the file's own folder.
absl::StatusOr<std::vector<v1::Toolchain>> ReadToolchainFile(const std::string& path);

absl::Status WriteToolchainFile(const std::string& path,
                                const std::vector<v1::Toolchain>& toolchains);

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_TOOLCHAIN_FILE_H_

// Starting other programs.

#ifndef MLIRD_LIB_BASE_PROCESS_H_
#define MLIRD_LIB_BASE_PROCESS_H_

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace mlird {

struct SpawnOptions {
  // The first word is the program: a path, or a name on the PATH.
  std::vector<std::string> argv;
  // NAME=VALUE. Unset: this process's.
  std::optional<std::vector<std::string>> environment;
  // Element i becomes the program's descriptor i; -1 gives /dev/null. It gets no others.
  std::vector<int> descriptors = {0, 1, 2};
  // Empty: this process's.
  std::string working_directory;
  // Detaches it from this process's terminal and process group.
  bool new_session = false;
};

// Safe in a process with threads. The program starts with default signal handling.
absl::StatusOr<pid_t> Spawn(const SpawnOptions& options);

// This process's environment, as NAME=VALUE.
std::vector<std::string> CurrentEnvironment();

// The variable's value, or empty.
std::string GetEnvironment(const char* name);

// A null-terminated argv or envp that points into `words`.
std::vector<char*> CStrings(const std::vector<std::string>& words);

// Such as "SIGSEGV".
std::string SignalName(int signal);

}  // namespace mlird

#endif  // MLIRD_LIB_BASE_PROCESS_H_

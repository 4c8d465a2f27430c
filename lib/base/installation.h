// Where mlird's programs are, and where this user's server keeps its things.

#ifndef MLIRD_LIB_BASE_INSTALLATION_H_
#define MLIRD_LIB_BASE_INSTALLATION_H_

#include <string>

#include "absl/status/statusor.h"

namespace mlird {

inline constexpr char kServerProgram[] = "mlird-server";
inline constexpr char kOptWorkerProgram[] = "mlird-worker";
inline constexpr char kTranslateWorkerProgram[] = "mlird-translate-worker";
inline constexpr char kRunnerWorkerProgram[] = "mlird-runner-worker";
inline constexpr char kSharedWorkerProgram[] = "mlird-shared-worker";
// These two are in LibraryFolder().
inline constexpr char kPreloadLibrary[] = "libmlird-preload.so";
inline constexpr char kForkServerLibrary[] = "libmlird-fork-server.so";

const char* Version();

// The folder of the running program, with links resolved.
std::string ProgramFolder();
// The folder of mlird's own shared libraries.
std::string LibraryFolder();

// Changes whenever the server or a worker in `folder` is rebuilt or replaced.
std::string BuildStamp(const std::string& folder);

// Absolute paths, from MLIRD_HOME or else the XDG variables. The folders need not exist.
struct Home {
  std::string runtime_folder;
  std::string state_folder;

  static absl::StatusOr<Home> Find();

  std::string socket() const { return runtime_folder + "/server.sock"; }
  // For a machine that shares its home with another, which has the first.
  std::string machine_socket() const;
  std::string log() const { return state_folder + "/server.log"; }
};

// The file that a server keeps locked while it listens on `socket`. It holds its BuildStamp().
inline std::string SocketLockPath(const std::string& socket) { return socket + ".lock"; }

}  // namespace mlird

#endif  // MLIRD_LIB_BASE_INSTALLATION_H_

#include <unistd.h>

#include "absl/synchronization/mutex.h"
#include "client/api/caller_process.h"
#include "client/bazel/bazel_worker.h"
#include "client/flags/command.h"
#include "client/render/exit_codes.h"
#include "client/render/output.h"

namespace mlird {
namespace {

int Main(std::vector<std::string> arguments) {
  DeclareFlags();
  const bool is_worker = std::erase(arguments, kPersistentWorkerFlag) > 0;
  const absl::Status status = is_worker ? RunBazelWorker(arguments) : ExpandFlagFile(arguments);
  if (!status.ok()) {
    Console().PrintError(status);
    return ExitCodeOf(status);
  }
  Client client;
  return is_worker ? kExitOk : RunCommandLine(arguments, {.client = client});
}

}  // namespace
}  // namespace mlird

int main(int argc, char** argv) {
  // Debian's abseil has this on, and it walks the stack for every lock that gRPC takes.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  const int exit_code = mlird::Main({argv + 1, argv + argc});
  _exit(exit_code);  // gRPC's threads are still running.
}

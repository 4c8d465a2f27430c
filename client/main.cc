#include <unistd.h>

#include <cstdio>

#include "client/bazel_worker.h"
#include "client/command.h"
#include "client/exit_codes.h"
#include "client/output.h"

namespace mlird {
namespace {

int Main(std::vector<std::string> arguments) {
  const bool is_worker = std::erase(arguments, kPersistentWorkerFlag) > 0;
  const absl::Status status = is_worker ? RunBazelWorker(arguments) : ExpandFlagFile(arguments);
  if (!status.ok()) {
    PrintError(status, /*json=*/false);
    return ExitCodeOf(status);
  }
  return is_worker ? kExitOk : RunCommandLine(arguments);
}

}  // namespace
}  // namespace mlird

int main(int argc, char** argv) {
  const int exit_code = mlird::Main({argv + 1, argv + argc});
  fflush(nullptr);
  _exit(exit_code);  // gRPC's threads are still running.
}

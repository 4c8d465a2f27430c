// Replays reproducers as a person with no mlird would.

#ifndef MLIRD_TEST_E2E_CRASHES_REPLAY_H_
#define MLIRD_TEST_E2E_CRASHES_REPLAY_H_

#include <filesystem>
#include <string>

#include "absl/strings/str_replace.h"
#include "lib/base/text.h"
#include "test/support/test_server.h"

namespace mlird::testing {

// A folder in which `mlir-opt` and the other stock tools are on the PATH.
class Replayer {
 public:
  // With `test_passes`, mlir-opt is the test worker.
  explicit Replayer(bool test_passes) {
    if (test_passes) std::filesystem::create_symlink(TestWorkerProgram(), folder_ / "mlir-opt");
  }

  // The status is 128 more than the signal, as a shell has it, or 124 after `seconds`.
  Finished Run(const v1::Reproducer& reproducer, const std::string& command,
               int seconds = 60) const {
    for (const v1::File& file : reproducer.files()) folder_.Write(file.name(), file.contents());
    const std::string path = folder_.Write("the reproducer.mlir", reproducer.contents());
    const std::string line = absl::StrReplaceAll(command, {{"%%", "%"}, {"%s", ShellQuote(path)}});
    const std::string script = "ulimit -c 0 -s 8192 -v 8000000; " + line + " >/dev/null; exit $?";
    return RunProgram(
        {.argv = {"timeout", std::to_string(seconds), "bash", "-o", "pipefail", "-c", script},
         .folder = folder_.path(),
         .environment = {"PATH=" + folder_.path() + ":" + StockProgram("") + ":/usr/bin:/bin",
                         "LLVM_DISABLE_SYMBOLIZATION=1"}});
  }

  // Runs the file's own RUN line.
  Finished RunLine(const v1::Reproducer& reproducer, int seconds = 60) const {
    const std::string kStart = "// RUN: ";
    const std::string line = reproducer.contents().substr(0, reproducer.contents().find('\n'));
    if (!line.starts_with(kStart)) return {.error = "the reproducer has no RUN line"};
    return Run(reproducer, line.substr(kStart.size()), seconds);
  }

 private:
  TempFolder folder_;
};

}  // namespace mlird::testing

#endif  // MLIRD_TEST_E2E_CRASHES_REPLAY_H_

// The Python package, as pip installs it.

#include <sstream>

#include "test/bench/bench.h"

namespace mlird::testing {
namespace {

void SmallCall(const Bench& bench) {
  const TempFolder site;
  MustRun({.argv = {MLIRD_PYTHON, "-m", "pip", "install", "--no-index", "--no-deps",
                    "--no-build-isolation", "--target", site.path(), SourcePath("python")}});
  std::istringstream printed(
      MustRun(
          {.argv = {MLIRD_PYTHON, SourcePath("test/bench/small_call.py"), StockProgram("mlir-opt"),
                    bench.small.file, bench.small.pipeline, std::to_string(Rounds(7))},
           .environment = {"PYTHONPATH=" + site.path(), "MLIRD_SERVER=" + bench.server.address()}})
          .output);
  Times times = {};
  if (!(printed >> times.peer >> times.ours)) Die("small_call.py said: " + printed.str());
  AddSpeedRow("Small module, `mlird.compile` in Python against `subprocess.run`", times);
}

const BenchRegistration kRegistration(11, "python", SmallCall);

}  // namespace
}  // namespace mlird::testing

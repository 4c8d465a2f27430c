// What crash reports cost: a job that succeeds, and one that crashes.

#include <filesystem>

#include "absl/strings/str_format.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "mlird/jobs.h"
#include "test/bench/bench.h"

namespace mlird::testing {
namespace {

// A server whose worker is started with `variables`.
class ServerWith {
 public:
  explicit ServerWith(const std::string& variables)
      : process_({.argv = {BuiltProgram("mlird-server"), "--listen", Address(), "--worker",
                           WriteWorker(variables)},
                  .environment = {"MLIRD_HOME=" + home_.path()}}),
        client_({.server = Address()}) {}

  void Compile(const v1::Job& job) {
    if (Must(client_.Compile(job)).outcome() != v1::OUTCOME_OK) Die("a job failed");
  }

 private:
  std::string Address() const { return "unix:" + home_ / "server.sock"; }

  std::string WriteWorker(const std::string& variables) const {
    std::string path = home_.Write("worker", "#!/bin/sh\n" + variables + " exec " +
                                                 ShellQuote(BuiltProgram("mlird-worker")) + "\n");
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
    return path;
  }

  TempFolder home_;
  Process process_;
  Client client_;
};

// The first column is the job without the recorder, in the place of the stock tool.
void Recorder(const Bench& bench) {
  ServerWith without("MLIRD_NO_RECORDER=1");
  ServerWith with("");
  const auto measure = [&](const Workload& work, int rounds, int repeats) {
    v1::Job job = Must(MakePipelineJob(work.file, work.pipeline));
    job.set_no_cache(true);
    const Times times =
        TimeInTurns(rounds, repeats, [&] { without.Compile(job); }, [&] { with.Compile(job); });
    PrintRow(work.name + ", without and with the flight recorder",
             FormatElapsed(absl::Seconds(times.stock)), FormatElapsed(absl::Seconds(times.ours)),
             absl::StrFormat("%+.1f%%", 100 * (times.ours / times.stock - 1)));
  };
  measure(bench.small, 100, 20);
  measure(bench.large.front(), 5, 1);
}

// The stock tool symbolizes its own stack, and makes no reproducer.
void Report(const Bench& bench) {
  const std::string file = bench.server.files().Write("crash.mlir", "func.func @f() { return }");
  const std::string pipeline = "builtin.module(func.func(cse,test-pass-crash))";
  const RunSpec stock = {.argv = {StockProgram("mlir-opt"), file, "--pass-pipeline=" + pipeline}};
  const v1::Job job = Must(MakePipelineJob(file, pipeline));
  const auto crash_stock = [&] {
    if (RunProgram(stock).status >= 0) Die("the stock tool did not crash");
  };
  const auto crash_ours = [&] {
    if (!Must(bench.server.client().Compile(job)).crash().reproducer().verified()) {
      Die("a crash has no verified reproducer");
    }
  };
  PrintRow("a crash, with its stack and two verified reproducers",
           TimeInTurns(5, 2, crash_stock, crash_ours));
}

const BenchRegistration kRecorder(40, "recorder", Recorder);
const BenchRegistration kReport(41, "crash-report", Report);

}  // namespace
}  // namespace mlird::testing

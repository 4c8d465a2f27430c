// What crash reports cost: a job that succeeds, and one that crashes.

#include <filesystem>

#include "lib/base/text.h"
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

  Client& client() { return client_; }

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

void Recorder(const Bench& bench) {
  ServerWith without("MLIRD_NO_RECORDER=1");
  ServerWith with("");
  const v1::Job job = UncachedJob(bench.small);
  AddCostRow("The flight record, small module",
             TimeInTurns(
                 100, 20, [&] { MustCompile(without.client(), job); },
                 [&] { MustCompile(with.client(), job); }));
}

// The stock tool symbolizes its own stack, and makes no reproducer.
void Report(const Bench& bench) {
  const std::string file = bench.server.files().Write("crash.mlir", "func.func @f() { return }");
  const std::string pipeline = "builtin.module(func.func(cse,test-pass-crash))";
  const RunSpec stock = StockRun({.file = file, .pipeline = pipeline});
  const v1::Job job = Must(MakePipelineJob(file, pipeline));
  const auto crash_stock = [&] {
    if (RunProgram(stock).status >= 0) Die("the stock tool did not crash");
  };
  const auto crash_ours = [&] {
    if (!Must(bench.server.client().Compile(job)).crash().reproducer().verified()) {
      Die("a crash has no verified reproducer");
    }
  };
  AddExplainingRow("A crash: stock's stack dump, against a report with two verified reproducers",
                   TimeInTurns(5, 2, crash_stock, crash_ours));
}

const BenchRegistration kRecorder(40, "recorder", Recorder);
const BenchRegistration kReport(50, "crash-report", Report);

}  // namespace
}  // namespace mlird::testing

// Plain compiles: small and large, one at a time and under load.

#include <atomic>
#include <cmath>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "lib/base/units.h"
#include "mlird/jobs.h"
#include "re2/re2.h"
#include "test/bench/bench.h"

namespace mlird::testing {
namespace {

RunSpec Stock(const Workload& work) {
  return {.argv = {StockProgram("mlir-opt"), work.file, "--pass-pipeline=" + work.pipeline}};
}

RunSpec Compile(const Bench& bench, const Workload& work) {
  return bench.server.Spec({"mlird", "compile", "--no-cache", work.file, "-p", work.pipeline});
}

void MustCompile(Client& client, const v1::Job& job) {
  if (Must(client.Compile(job)).outcome() != v1::OUTCOME_OK) Die("a job failed");
}

void Small(const Bench& bench) {
  const Workload& work = bench.small;
  const auto against_stock = [&](const std::string& how, const std::function<void()>& ours) {
    PrintRow(work.name + ", " + how, TimeInTurns(5, 30, [&] { MustRun(Stock(work)); }, ours));
  };
  v1::Job job = Must(MakePipelineJob(work.file, work.pipeline));
  job.set_no_cache(true);
  against_stock("request on an open channel", [&] { MustCompile(bench.server.client(), job); });
  against_stock("one `mlird-opt` process", [&] {
    MustRun(bench.server.Spec({"mlird-opt", work.file, "--pass-pipeline=" + work.pipeline}));
  });
  against_stock("one `mlird compile` process", [&] { MustRun(Compile(bench, work)); });
}

// The first column is the open job, in the place of the stock tool.
void Sealing(const Bench& bench) {
  const std::vector<std::string> command = {"mlir-opt", bench.small.file,
                                            "--pass-pipeline=" + bench.small.pipeline};
  v1::Job open = Must(MakeOpenCommandJob(command));
  open.mutable_open()->clear_environment();
  v1::Job sealed = Must(MakeSealedCommandJob(command));
  sealed.set_no_cache(true);
  Client& client = bench.server.client();
  PrintRow("small module, an open job beside a sealed one",
           TimeInTurns(
               20, 100, [&] { MustCompile(client, open); }, [&] { MustCompile(client, sealed); }));
}

void Large(const Bench& bench) {
  double log_sum = 0;
  for (const Workload& work : bench.large) {
    std::string expected;
    const Times times = TimeInTurns(
        3, 1, [&] { expected = MustRun(Stock(work)).output; },
        [&] {
          if (MustRun(Compile(bench, work)).output != expected) Die(work.name + " differs");
        });
    PrintRow(work.name, times);
    log_sum += std::log(times.stock / times.ours);
  }
  PrintRow("large modules, geometric mean", "", "",
           absl::StrFormat("%.2f", std::exp(log_sum / bench.large.size())));
}

void Memory(const Bench& bench) {
  TestServer& server = bench.server;
  v1::Job job = Must(MakePipelineJob(bench.small.file, bench.small.pipeline));
  job.set_no_cache(true);
  int done = 0;
  for (const int total : {1'000, 20'000}) {
    std::atomic<int> left = total - std::exchange(done, total);
    const auto work = [&] {
      while (left-- > 0) MustCompile(server.client(), job);
    };
    std::thread other(work);
    work();
    other.join();
    const pid_t worker = server.WorkerPid();
    Eventually([&] { return ChildrenOf(worker).empty(); });
    PrintRow(
        absl::StrCat("idle server and worker after ", total, " jobs, proportional set size"), "",
        FormatSize(ProportionalSetBytes(server.process().pid()) + ProportionalSetBytes(worker)),
        "");
  }
}

void Corpus(const Bench& bench) {
  if (bench.shared.empty()) return;
  const std::string summary = MustRun({.argv = {"python3", bench.shared + "/corpus/parity",
                                                BuiltProgram(""), "--jobs", "1"}})
                                  .output;
  Times times = {};
  if (!RE2::PartialMatch(summary, R"(stock (\S+) s, mlird (\S+) s)", &times.stock, &times.ours)) {
    Die("parity said: " + summary);
  }
  PrintRow("the whole corpus, one process a case", times);
}

const BenchRegistration kSmall(10, "small", Small);
const BenchRegistration kCorpus(11, "corpus", Corpus);
const BenchRegistration kLarge(12, "large", Large);
const BenchRegistration kSealing(13, "sealing", Sealing);
const BenchRegistration kMemory(1, "memory", Memory);

}  // namespace
}  // namespace mlird::testing

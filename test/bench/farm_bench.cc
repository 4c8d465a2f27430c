// Cache hits, and what a job costs each part of a farm.

#include <unistd.h>

#include <atomic>
#include <map>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "lib/base/units.h"
#include "mlird/jobs.h"
#include "test/bench/bench.h"
#include "test/support/test_farm.h"

namespace mlird::testing {
namespace {

void Hits(const Bench& bench) {
  const TempFolder folder;
  std::vector<Workload> workloads = bench.large;
  workloads.push_back(bench.small);
  for (const Workload& work : workloads) {
    const RunSpec stock = {.argv = {StockProgram("mlir-opt"), work.file,
                                    "--pass-pipeline=" + work.pipeline, "-o", folder / "stock"}};
    const RunSpec ours = bench.server.Spec(
        {"mlird", "compile", work.file, "-p", work.pipeline, "-o", folder / "ours"});
    MustRun(ours);
    const uint64_t misses = Must(bench.server.client().GetStatus()).cache().misses();
    const Times times = TimeInTurns(3, 1, [&] { MustRun(stock); }, [&] { MustRun(ours); });
    if (Must(bench.server.client().GetStatus()).cache().misses() != misses) Die("it was no hit");
    const std::string output = Contents(folder / "ours");
    if (output != Contents(folder / "stock")) Die(work.name + " differs");
    PrintRow(absl::StrCat(work.name, ", a cache hit, ", FormatSize(output.size()), " of output"),
             times);
  }
}

// User and system time, with that of the children that it has reaped.
double CpuSeconds(pid_t pid) {
  const std::string stat = Contents(absl::StrCat("/proc/", pid, "/stat"));
  const std::vector<std::string> fields = absl::StrSplit(stat.substr(stat.rfind(')') + 2), ' ');
  double ticks = 0;
  for (const int i : {11, 12, 13, 14}) ticks += std::stod(fields[i]);
  return ticks / static_cast<double>(sysconf(_SC_CLK_TCK));
}

class CostMeter {
 public:
  explicit CostMeter(const Workload& work)
      : job_(Must(MakePipelineJob(work.file, work.pipeline))) {}

  // Sends `count` different jobs to one server, four at a time. They are the same at each call.
  void Measure(const std::string& title, const std::string& server, int count,
               bool no_cache = false) {
    Client client(farm_.Options(server));
    const std::map<std::string, pid_t> parts = {
        {"proxy", farm_.Pid("haproxy")},
        {"server", farm_.Pid(server)},
        {"compiler", Must(client.GetStatus()).workers(0).pid()},
        {"Redis", farm_.Pid("redis")}};
    std::map<std::string, double> before;
    for (const auto& [name, pid] : parts) before[name] = CpuSeconds(pid);

    std::atomic<int> next = 0;
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        v1::Job job = job_;
        job.set_no_cache(no_cache);
        for (int i = next++; i < count; i = next++) {
          job.set_input_name(absl::StrCat(i, ".mlir"));
          if (Must(client.Compile(job)).outcome() != v1::OUTCOME_OK) Die("a job failed");
        }
      });
    }
    threads.clear();

    std::string costs;
    for (const auto& [name, pid] : parts) {
      absl::StrAppendFormat(&costs, "%s%s %.2f", costs.empty() ? "" : ", ", name,
                            (CpuSeconds(pid) - before[name]) * 1000 / count);
    }
    PrintRow("farm, ms of CPU a job, " + title, "", costs, "");
  }

 private:
  const TestFarm farm_{2, {}};
  const v1::Job job_;
};

void Costs(const Bench& bench) {
  if (!TestFarm::CanRun()) return PrintRow("farm: HAProxy or Redis is not installed", "", "", "");
  for (const auto& [work, count] :
       {std::pair(bench.small, 2'000), std::pair(bench.large.back(), 4)}) {
    CostMeter meter(work);
    meter.Measure(work.name + ", without the cache", "mlird1", count, /*no_cache=*/true);
    meter.Measure(work.name + ", a miss", "mlird1", count);
    meter.Measure(work.name + ", a hit on disk", "mlird1", count);
    meter.Measure(work.name + ", a hit in Redis", "mlird2", count);
  }
}

const BenchRegistration kHits(70, "cache", Hits);
const BenchRegistration kCosts(71, "farm", Costs);

}  // namespace
}  // namespace mlird::testing

// Cache hits, and what a job costs each part of a farm.

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "mlird/jobs.h"
#include "test/bench/bench.h"
#include "test/support/test_farm.h"

namespace mlird::testing {
namespace {

constexpr Table kTable = {"A farm: milliseconds of CPU time for one job through HAProxy (`farm`)",
                          "job | proxy | server | Redis | compiler"};

void Hit(const Bench& bench, const Workload& work, const std::string& remark) {
  const TempFolder folder;
  RunSpec stock = StockRun(work);
  stock.argv.insert(stock.argv.end(), {"-o", folder / "stock"});
  const RunSpec ours = bench.server.Spec(
      {"mlird", "compile", work.file, "-p", work.pipeline, "-o", folder / "ours"});
  MustRun(ours);
  const uint64_t misses = Must(bench.server.client().GetStatus()).cache().misses();
  const Times times = TimeInTurns(3, 1, [&] { MustRun(stock); }, [&] { MustRun(ours); });
  if (Must(bench.server.client().GetStatus()).cache().misses() != misses) Die("it was no hit");
  if (Contents(folder / "ours") != Contents(folder / "stock")) Die(work.name + " differs");
  AddSpeedRow("A cache hit on " + work.name + remark, times);
}

void Hits(const Bench& bench) {
  const Workload& largest = *std::ranges::max_element(
      bench.large, {}, [](const Workload& work) { return Contents(work.file).size(); });
  Hit(bench, largest, ", the largest file");
  if (&largest != &bench.large.back()) Hit(bench, bench.large.back(), "");
}

// User and system time, with that of the children that it has reaped.
double CpuSeconds(pid_t pid) {
  const std::string stat = ProcFile(pid, "stat");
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
    const std::vector<pid_t> parts = {farm_.Pid("haproxy"), farm_.Pid(server), farm_.Pid("redis"),
                                      Must(client.GetStatus()).workers(0).pid()};
    std::map<pid_t, double> before;
    for (const pid_t pid : parts) before[pid] = CpuSeconds(pid);

    std::atomic<int> next = 0;
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        v1::Job job = job_;
        job.set_no_cache(no_cache);
        for (int i = next++; i < count; i = next++) {
          job.set_input_name(absl::StrCat(i, ".mlir"));
          MustCompile(client, job);
        }
      });
    }
    threads.clear();

    std::vector<std::string> row = {title};
    for (const pid_t pid : parts) {
      const double cost = (CpuSeconds(pid) - before[pid]) * 1000 / count;
      row.push_back(absl::StrFormat("%.*f", count < 100 ? 0 : 2, cost));
    }
    AddRow(kTable, row);
  }

 private:
  const TestFarm farm_{2, {}};
  const v1::Job job_;
};

void Costs(const Bench& bench) {
  if (!TestFarm::CanRun()) return Skip("HAProxy or Redis is not installed");
  for (const auto& [work, count] :
       {std::pair(bench.small, 2'000), std::pair(bench.large.back(), 4)}) {
    CostMeter meter(work);
    meter.Measure(work.name + ", without the cache", "mlird1", count, /*no_cache=*/true);
    meter.Measure(work.name + ", a miss", "mlird1", count);
    meter.Measure(work.name + ", a hit on disk", "mlird1", count);
    meter.Measure(work.name + ", a hit in Redis", "mlird2", count);
  }
}

const BenchRegistration kHits(32, "cache", Hits);
const BenchRegistration kCosts(71, "farm", Costs);

}  // namespace
}  // namespace mlird::testing

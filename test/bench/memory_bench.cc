// Memory: of a large compile at its peak, and of a server that has done many jobs.

#include <atomic>
#include <thread>

#include "test/bench/bench.h"
#include "test/bench/footprint.h"

namespace mlird::testing {
namespace {

constexpr Table kPeak = {"Peak memory (`peak`) ¹",
                         "model | at once | stock | mlird's jobs | clients | server | all three | "
                         "stock with its code | all three with theirs"};
constexpr Table kIdle = {"An idle server and its worker (`memory`)",
                         "after | proportional set size"};

void Peak(const Bench& bench) {
  for (const int at_once : {1, Cores()}) {
    for (const Workload& work : bench.large) {
      const Memory stock = MeasureFootprint(std::vector(at_once, StockRun(work)), nullptr).programs;
      // A new one, which holds nothing of an earlier model.
      TestServer server(ServerOptions());
      MustCompile(server.client(), UncachedJob(bench.small));
      const Footprint ours =
          MeasureFootprint(std::vector(at_once, CompileRun(server, work)), &server);
      AddRow(kPeak, {work.name, FormatCount(at_once), FormatBytes(stock.data),
                     FormatBytes(ours.jobs.data), FormatBytes(ours.programs.data),
                     FormatBytes(ours.server.data), FormatBytes(ours.all.data),
                     FormatBytes(stock.with_code), FormatBytes(ours.all.with_code)});
    }
  }
}

void Idle(const Bench& bench) {
  TestServer server(ServerOptions());
  const v1::Job job = UncachedJob(bench.small);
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
    AddRow(kIdle,
           {FormatCount(total) + " jobs", FormatBytes(ProportionalSetBytes(server.process().pid()) +
                                                      ProportionalSetBytes(worker))});
  }
}

const BenchRegistration kPeakMemory(34, "peak", Peak);
const BenchRegistration kIdleMemory(35, "memory", Idle);

}  // namespace
}  // namespace mlird::testing

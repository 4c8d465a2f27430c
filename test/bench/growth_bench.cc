// What mlird's own part costs at one size and at ten times that size.
//
// Its CPU time and memory are those of the clients, the server and the worker's parent. What it
// adds inside a job's child would make the whole grow faster than the limit. Those two are shown
// side by side, as their difference is smaller than the noise in either.

#include <ctime>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "test/bench/bench.h"
#include "test/bench/footprint.h"

namespace mlird::testing {
namespace {

constexpr Table kTable = {"Growth (`growth`)",
                          "ten times the | own CPU time | times | own memory | times | the whole, "
                          "wall time | times | the limit | times"};

constexpr int kJobsOfAClient = 20;

struct Cost {
  double cpu_seconds;
  double bytes;
  double whole_seconds;
  double limit_seconds;
};

double CpuSeconds(pid_t pid) {
  clockid_t clock = 0;
  timespec time = {};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0) {
    Die("cannot read the CPU time of a process");
  }
  return absl::ToDoubleSeconds(absl::DurationFromTimespec(time));
}

// `server` is a new one, which holds nothing of an earlier size.
Cost Measure(TestServer& server, const std::vector<RunSpec>& clients, const Trial& limit,
             int rounds) {
  const Footprint footprint = MeasureFootprint(clients, &server);
  const pid_t worker = server.WorkerPid();
  const auto service_seconds = [&] {
    return CpuSeconds(server.process().pid()) + CpuSeconds(worker);
  };
  std::vector<double> cpu_seconds;
  const Trial whole = Timed([&] {
    double seconds = -service_seconds();
    for (const Finished& client : MustRunAtOnce(clients))
      seconds += absl::ToDoubleSeconds(client.cpu_time);
    cpu_seconds.push_back(seconds + service_seconds());
  });
  const std::vector<double> seconds = MediansInTurns(rounds, 1, {whole, limit});
  return {Median(cpu_seconds), static_cast<double>(footprint.programs.data + footprint.server.data),
          seconds[0], seconds[1]};
}

Cost MeasureOneJob(const Workload& work) {
  TestServer server(ServerOptions());
  return Measure(
      server, {CompileRun(server, work)}, [&] { return MeasureLimit(work, 1).seconds; }, 5);
}

Cost MeasureClients(const Workload& work, int clients) {
  TestServer server(ServerOptions());
  for (int i = 0; i < kJobsOfAClient; ++i)
    server.files().Write(absl::StrCat("in/", i, ".mlir"), Contents(work.file));
  const RunSpec batch = server.Spec({"mlird", "batch", "--no-cache", "in", "-p", work.pipeline});
  const Trial limit = [&] {
    return MeasureLimit(work, 15).seconds * clients * kJobsOfAClient / Cores();
  };
  return Measure(server, std::vector(clients, batch), limit, 3);
}

void Compare(const std::string& what, int size, const std::function<Cost(int size)>& measure) {
  const Cost one = measure(size);
  const Cost ten = measure(10 * size);
  std::vector<std::string> row = {what + ", " + FormatCount(size) + " to " +
                                  FormatCount(10 * size)};
  for (const auto part :
       {&Cost::cpu_seconds, &Cost::bytes, &Cost::whole_seconds, &Cost::limit_seconds}) {
    const auto format = [&](double value) {
      return part == &Cost::bytes ? FormatBytes(static_cast<uint64_t>(value))
                                  : FormatSeconds(value);
    };
    row.push_back(format(one.*part) + " to " + format(ten.*part));
    row.push_back(FormatRatio(ten.*part / one.*part));
  }
  AddRow(kTable, row);
}

// `count` passes, half of them in nests and with an option, which the pipeline check has to read.
std::string LongPipeline(int count) {
  const std::vector<std::string> pairs(count / 2, "cse,func.func(canonicalize{top-down=true})");
  return "builtin.module(" + absl::StrJoin(pairs, ",") + ")";
}

void Growth(const Bench& bench) {
  const TempFolder folder;
  Compare("Input, in functions of 100 ops", 100, [&](int functions) {
    return MeasureOneJob({.file = folder.Write("in.mlir", GenerateModel(functions, 33 * functions)),
                          .pipeline = "builtin.module(cse)"});
  });
  Compare("Passes, on the small module", 200, [&](int passes) {
    return MeasureOneJob({.file = bench.small.file, .pipeline = LongPipeline(passes)});
  });
  Compare(absl::StrCat("Clients, each with ", kJobsOfAClient, " small modules"), 10,
          [&](int clients) { return MeasureClients(bench.small, clients); });
}

const BenchRegistration kRegistration(36, "growth", Growth);

}  // namespace
}  // namespace mlird::testing

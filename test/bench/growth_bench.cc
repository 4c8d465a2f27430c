// What mlird's own part costs at one size and at ten times that size.
//
// Its CPU time and memory are those of the clients, the server and the worker's parent. What it
// adds inside a job's child shows in the wall time beyond the limit.

#include <ctime>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "test/bench/bench.h"
#include "test/bench/footprint.h"

namespace mlird::testing {
namespace {

constexpr Table kTable = {
    "Growth of mlird's own part (`growth`)",
    "ten times the | CPU time | times | memory | times | wall time beyond the limit | times"};

constexpr int kJobsOfAClient = 20;

struct Cost {
  double cpu_seconds;
  uint64_t bytes;
  double seconds_beyond_limit;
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
  return {Median(cpu_seconds), footprint.programs.data + footprint.server.data,
          seconds[0] - seconds[1]};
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
  const auto range = [](const std::string& from, const std::string& to) {
    return from + " to " + to;
  };
  // The verifier's other core can put a job ahead of the limit.
  const bool is_beyond = one.seconds_beyond_limit > 0 && ten.seconds_beyond_limit > 0;
  AddRow(kTable,
         {what + ", " + range(FormatCount(size), FormatCount(10 * size)),
          range(FormatSeconds(one.cpu_seconds), FormatSeconds(ten.cpu_seconds)),
          FormatRatio(ten.cpu_seconds / one.cpu_seconds),
          range(FormatBytes(one.bytes), FormatBytes(ten.bytes)),
          FormatRatio(static_cast<double>(ten.bytes) / static_cast<double>(one.bytes)),
          range(FormatSeconds(one.seconds_beyond_limit), FormatSeconds(ten.seconds_beyond_limit)),
          is_beyond ? FormatRatio(ten.seconds_beyond_limit / one.seconds_beyond_limit) : ""});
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

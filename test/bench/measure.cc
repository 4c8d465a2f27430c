// What the benchmarks share: timing, and the ways to run a workload.

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <list>

#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "lib/base/installation.h"
#include "lib/base/text.h"
#include "mlird/jobs.h"
#include "test/bench/bench.h"

namespace mlird::testing {

int Cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) Die("cannot count the cores");
  return CPU_COUNT(&allowed);
}

TestServerOptions ServerOptions(std::vector<std::string> flags) {
  // An idle server would reduce one benchmark's crashes while the next times the stock tool.
  flags.insert(flags.end(), {"--metrics=127.0.0.1:0", "--no-idle-reduce"});
  return {.flags = std::move(flags), .test_worker = false};
}

double Percentile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[static_cast<size_t>(share * static_cast<double>(values.size()))];
}

Trial Timed(std::function<void()> work) {
  return [work = std::move(work)] {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
}

std::vector<double> MediansInTurns(int rounds, int repeats, const std::vector<Trial>& trials) {
  std::vector<std::vector<double>> seconds(trials.size());
  for (int round = 0; round < Rounds(rounds); ++round) {
    for (size_t turn = 0; turn < trials.size(); ++turn) {
      for (int i = 0; i < repeats; ++i) seconds[turn].push_back(trials[turn]());
    }
  }
  std::vector<double> medians(trials.size());
  std::ranges::transform(seconds, medians.begin(), Median);
  return medians;
}

Times TimeInTurns(int rounds, int repeats, const std::function<void()>& peer,
                  const std::function<void()>& ours) {
  const std::vector<double> medians = MediansInTurns(rounds, repeats, {Timed(peer), Timed(ours)});
  return {medians[0], medians[1]};
}

std::string GenerateModel(int functions, int layers) {
  std::string text;
  for (int f = 0; f < functions; ++f) {
    const std::string type = absl::StrFormat("tensor<%dx%dxf32>", 16 + f, 16 + f);
    absl::StrAppendFormat(&text, "func.func @model%d(%%x0: %s, %%w: %s) -> %s {\n", f, type, type,
                          type);
    for (int i = 0; i < layers / functions; ++i) {
      absl::StrAppendFormat(
          &text,
          "  %%m%1$d = linalg.matmul ins(%%x%1$d, %%w : %3$s, %3$s) outs(%%x%1$d : %3$s) -> %3$s\n"
          "  %%a%1$d = arith.addf %%m%1$d, %%w : %3$s\n"
          "  %%x%2$d = math.tanh %%a%1$d : %3$s\n",
          i, i + 1, type);
    }
    absl::StrAppendFormat(&text, "  return %%x%d : %s\n}\n", layers / functions, type);
  }
  return text;
}

RunSpec StockRun(const Workload& work) {
  return {.argv = {StockProgram("mlir-opt"), work.file, "--pass-pipeline=" + work.pipeline}};
}

RunSpec DropInRun(const TestServer& server, const Workload& work) {
  return server.Spec({"mlird-opt", work.file, "--pass-pipeline=" + work.pipeline});
}

RunSpec CompileRun(const TestServer& server, const Workload& work) {
  return server.Spec({"mlird", "compile", "--no-cache", work.file, "-p", work.pipeline});
}

v1::Job UncachedJob(const Workload& work) {
  v1::Job job = Must(MakePipelineJob(work.file, work.pipeline));
  job.set_no_cache(true);
  return job;
}

Finished MustRun(const RunSpec& spec) { return std::move(MustRunAtOnce({spec}).front()); }

std::vector<Finished> MustRunAtOnce(const std::vector<RunSpec>& specs) {
  std::list<Process> processes(specs.begin(), specs.end());
  std::vector<Finished> finished;
  for (Process& process : processes) {
    const RunSpec& spec = specs[finished.size()];
    finished.push_back(process.Wait());
    if (finished.back().status != 0)
      Die(ShellJoin(spec.argv) + " failed: " + finished.back().error);
  }
  return finished;
}

v1::JobResult MustCompile(Client& client, const v1::Job& job) {
  v1::JobResult result = Must(client.Compile(job));
  if (result.outcome() != v1::OUTCOME_OK) Die("a job failed: " + result.stock_command());
  return result;
}

Limit MeasureLimit(const Workload& work, int repeats) {
  Finished finished = MustRun({.argv = {ProgramFolder() + "/mlird-limit", work.file, work.pipeline,
                                        std::to_string(repeats)}});
  std::vector<double> seconds;
  for (const absl::string_view line : absl::StrSplit(finished.error, '\n', absl::SkipEmpty())) {
    seconds.push_back(std::stod(std::string(line)));
  }
  return {Median(seconds), std::move(finished.output)};
}

}  // namespace mlird::testing

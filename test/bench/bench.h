// Benchmarks. Each measures mlird and its stock peer in turns, and adds rows to a table of
// docs/performance.md.

#ifndef MLIRD_TEST_BENCH_BENCH_H_
#define MLIRD_TEST_BENCH_BENCH_H_

#include <functional>
#include <string>
#include <vector>

#include "test/bench/tables.h"
#include "test/support/test_server.h"

namespace mlird::testing {

struct Workload {
  std::string name;
  std::string file;
  std::string pipeline;
};

struct Bench {
  TestServer& server;
  // The folder that holds corpus/ and failures/, or empty.
  std::string shared;
  Workload small;
  // The corpus's models, or without `shared` modules that the benchmark generates.
  std::vector<Workload> large;
};

// Define one at namespace scope. Benchmarks run in rising `order`.
struct BenchRegistration {
  BenchRegistration(int order, const char* name, void (*run)(const Bench& bench));
};

// `wanted`, or fewer where --rounds says so.
int Rounds(int wanted);

int Cores();

// The product's own worker, with metrics on, and `flags`.
TestServerOptions ServerOptions(std::vector<std::string> flags = {});

// The value that `share` of them do not exceed.
double Percentile(std::vector<double> values, double share);
inline double Median(std::vector<double> values) { return Percentile(std::move(values), 0.5); }

// Does some work, and returns the seconds that count.
using Trial = std::function<double()>;

// All of `work` counts.
Trial Timed(std::function<void()> work);

// The median of each, over `rounds` rounds of `repeats` calls of one after the other.
std::vector<double> MediansInTurns(int rounds, int repeats, const std::vector<Trial>& trials);

// The same for two.
Times TimeInTurns(int rounds, int repeats, const std::function<void()>& peer,
                  const std::function<void()>& ours);

// A chain of `layers` dense layers, spread over `functions` functions.
std::string GenerateModel(int functions, int layers);

RunSpec StockRun(const Workload& work);
RunSpec DropInRun(const TestServer& server, const Workload& work);
// These two do not use the cache.
RunSpec CompileRun(const TestServer& server, const Workload& work);
v1::Job UncachedJob(const Workload& work);

// Each ends the benchmark if the work fails.
Finished MustRun(const RunSpec& spec);
std::vector<Finished> MustRunAtOnce(const std::vector<RunSpec>& specs);
v1::JobResult MustCompile(Client& client, const v1::Job& job);

struct Limit {
  double seconds;
  std::string output;
};

// The median of `repeats` compiles in one warm process with no isolation.
Limit MeasureLimit(const Workload& work, int repeats);

}  // namespace mlird::testing

#endif  // MLIRD_TEST_BENCH_BENCH_H_

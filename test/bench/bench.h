// Benchmarks. Each measures mlird and its stock peer in turns, and prints a row of one table.

#ifndef MLIRD_TEST_BENCH_BENCH_H_
#define MLIRD_TEST_BENCH_BENCH_H_

#include <functional>
#include <string>
#include <vector>

#include "test/support/test_server.h"

namespace mlird::testing {

struct Workload {
  std::string name;
  std::string file;
  std::string pipeline;
};

struct Bench {
  // A server with the product's own worker.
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

struct Times {
  double stock;
  double ours;
};

// The median seconds of each, over `rounds` rounds of `repeats` calls of the one and then the
// other.
Times TimeInTurns(int rounds, int repeats, const std::function<void()>& stock,
                  const std::function<void()>& ours);

// Runs a command, and ends the benchmark if that fails.
Finished MustRun(const RunSpec& spec);

void PrintRow(const std::string& work, Times seconds);
void PrintRow(const std::string& work, const std::string& stock, const std::string& ours,
              const std::string& ratio);

}  // namespace mlird::testing

#endif  // MLIRD_TEST_BENCH_BENCH_H_

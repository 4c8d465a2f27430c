// The peak memory of programs and of the server that works for them, sampled from /proc.
//
// A process counts with its proportional share of each page, so what a forked copy shares with its
// parent counts once, and what either has written since counts in full.

#ifndef MLIRD_TEST_BENCH_FOOTPRINT_H_
#define MLIRD_TEST_BENCH_FOOTPRINT_H_

#include <cstdint>
#include <vector>

#include "test/support/test_server.h"

namespace mlird::testing {

struct Memory {
  // Pages that no file backs, which the kernel cannot take back.
  uint64_t data = 0;
  // Also the pages of programs and libraries.
  uint64_t with_code = 0;
};

// Each is a sum over processes, at the moment when that sum was largest.
struct Footprint {
  Memory programs;
  // The worker's children.
  Memory jobs;
  // With its worker, and with the files in memory that hold its jobs' input and output.
  Memory server;
  Memory all;
};

// Runs the programs at once. Sampling slows them, so time them in another run. `server` may be
// null.
Footprint MeasureFootprint(const std::vector<RunSpec>& programs, TestServer* server);

}  // namespace mlird::testing

#endif  // MLIRD_TEST_BENCH_FOOTPRINT_H_

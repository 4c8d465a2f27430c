// What the pipeline check adds to a small job.

#include "mlird/jobs.h"
#include "test/bench/bench.h"

namespace mlird::testing {
namespace {

// The peer is the same job as a stock command line, which is not checked.
void CheckCost(const Bench& bench) {
  for (const std::string& pipeline :
       {bench.small.pipeline, std::string("builtin.module(func.func(canonicalize{top-down=false},"
                                          "cse,affine-loop-unroll),symbol-dce)")}) {
    v1::Job checked = Must(MakePipelineJob(bench.small.file, pipeline));
    v1::Job unchecked =
        Must(MakeSealedCommandJob({"mlir-opt", bench.small.file, "--pass-pipeline=" + pipeline}));
    const auto run = [&](v1::Job& job) {
      job.set_no_cache(true);
      MustCompile(bench.server.client(), job);
    };
    AddCostRow(pipeline == bench.small.pipeline ? "The pipeline check, small module"
                                                : "The same, with nests and options",
               TimeInTurns(41, 10, [&] { run(unchecked); }, [&] { run(checked); }));
  }
}

const BenchRegistration kRegistration(45, "pipeline-check", CheckCost);

}  // namespace
}  // namespace mlird::testing

// A dump names its pass, and says neither where that is in the pipeline nor which ops hold the
// dumped one. This finds both by going through the pipeline as the pass manager does.

#ifndef MLIRD_SERVER_SCHEDULER_STAND_IN_STEPS_H_
#define MLIRD_SERVER_SCHEDULER_STAND_IN_STEPS_H_

#include <optional>
#include <string>
#include <vector>

#include "lib/pipeline/syntax.h"
#include "mlird/v1/trace_service.pb.h"
#include "server/scheduler/stand_in/bare_tool.h"

namespace mlird {

struct FoundStep {
  // Without times, diagnostics and IR.
  v1::TraceStep step;
  // Indexes of dumps. For the input, `before` is that of its pipeline.
  size_t before = 0;
  std::optional<size_t> after;
};

// In the order in which they began. `inputs` is from BareTool::Print() without passes, and `passes`
// from EveryDump(); both are with outlines.
std::vector<FoundStep> FindSteps(const Heard& inputs, const Heard& passes);

// The nest that a dump of a pipeline shows, with neighbouring nests merged as the pass manager
// merges them. Its passes are in the order that v1::TraceStep::pipeline_index counts.
PipelineElement PipelineAsRun(const std::string& dumped);

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_STAND_IN_STEPS_H_

// Answers probes and tasks for a compiler that does not have them, with the same messages, by
// running it with its own flags: --mlir-print-ir-*, --dump-pass-pipeline, --help and the like. So
// nothing above JobRunner::Run() knows the difference. One answer can take several children.
// Not thread-safe. Runs in the server, and reads no IR.

#ifndef MLIRD_SERVER_SCHEDULER_STAND_IN_STAND_IN_H_
#define MLIRD_SERVER_SCHEDULER_STAND_IN_STAND_IN_H_

#include "server/scheduler/stand_in/bare_tool.h"

namespace mlird {

// Whether a toolchain that lacks `capability` gets it in this way.
bool StandsInFor(v1::Capability capability);

// What the probes or the task of `options` take, or without any the diagnostics. Unspecified for
// those that the stand-in does not know.
v1::Capability CapabilityOf(const RunOptions& options);

// Also for a run without probes or a task, which gets its diagnostics and the pass of its crash.
absl::StatusOr<JobRun> RunThroughFlags(BareTool& tool, const v1::Job& job,
                                       const RunOptions& options);

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_STAND_IN_STAND_IN_H_

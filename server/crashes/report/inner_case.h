// A compiler that is no *-opt, such as tco or flang, reads what it likes and builds its own
// pipelines. Where it fails in a pass, its case is that pass, for its project's *-opt. Runs in the
// server.

#ifndef MLIRD_SERVER_CRASHES_REPORT_INNER_CASE_H_
#define MLIRD_SERVER_CRASHES_REPORT_INNER_CASE_H_

#include <optional>
#include <vector>

#include "mlird/internal/replay.pb.h"
#include "server/crashes/report/case.h"

namespace mlird {

// Asks for a snapshot before each pass among `steps`.
internal::ReplayRequest BeforePasses(const std::vector<Step>& steps);

// Runs `job`, which failed as `run`, up to its failing pass. `blank` has the settings and the
// program of the case. Nothing if the job did not fail in a pass.
absl::StatusOr<std::optional<Case>> TakeInnerCase(JobRunner& runner, const v1::Job& job,
                                                  const JobRun& run, const Case& blank);

}  // namespace mlird

#endif  // MLIRD_SERVER_CRASHES_REPORT_INNER_CASE_H_

// Where a child was when it ended, as its flight record has it. Runs in the server.

#ifndef MLIRD_SERVER_CRASHES_REPORT_SITE_H_
#define MLIRD_SERVER_CRASHES_REPORT_SITE_H_

#include <optional>
#include <vector>

#include "server/crashes/report/stack.h"
#include "server/scheduler/run_options.h"

namespace mlird {

struct Site {
  // Those of the thread to blame and of the threads that it works for, outermost first.
  std::vector<Step> steps;
  // Unset after a SIGKILL, which lets no handler run.
  std::optional<Stack> stack;
};

// `run` has to have a flight record.
Site FindSite(const JobRun& run);

}  // namespace mlird

#endif  // MLIRD_SERVER_CRASHES_REPORT_SITE_H_

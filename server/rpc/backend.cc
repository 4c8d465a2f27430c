#include "server/rpc/backend.h"

#include "server/crashes/report/triage.h"
#include "server/explain/explain.h"
#include "server/explain/lower.h"

namespace mlird {

Backend::Backend(const Settings& settings, Lifetime& lifetime)
    : engine(
          settings, lifetime, RunLowered,
          // All that looks at a job that has run, in this order.
          {
              Examine,
              [this](JobRunner& runner, const v1::Job&, JobRun& run) { crashes.Keep(runner, run); },
              AddReasonsAsNotes,
          }) {}

}  // namespace mlird

// From a child that died to a bug report. Everything here is thread-safe, and runs in the server.

#ifndef MLIRD_SERVER_CRASHES_REPORT_TRIAGE_H_
#define MLIRD_SERVER_CRASHES_REPORT_TRIAGE_H_

#include "server/crashes/report/case.h"
#include "server/scheduler/runner.h"

namespace mlird {

// Fills in `run.result.crash` from the flight record: all but the reproducers and the id. It runs
// nothing, and does nothing to a run without a crash. The signature of a job that was stopped at a
// limit comes from its stage and pass, not from its stack.
void FillInCrash(JobRun& run);

// Describes `run`, which came of `job`, and adds reproducers, which it verifies by sealed replays
// in `runner`. A job that only reported an error gets a report if it has `reproduce_failure`. With
// the job itself, this takes less than three times the job's time-out.
void Examine(JobRunner& runner, const v1::Job& job, JobRun& run);

}  // namespace mlird

#endif  // MLIRD_SERVER_CRASHES_REPORT_TRIAGE_H_

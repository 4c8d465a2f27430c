// flang is a driver: it runs no pass, and starts `flang -fc1`, which does. Probes do not follow
// into another program, so a job for the driver becomes one for what it would start. Runs in the
// server.

#ifndef MLIRD_SERVER_SCHEDULER_FRONT_END_H_
#define MLIRD_SERVER_SCHEDULER_FRONT_END_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/scheduler/run_options.h"

namespace mlird {

bool IsFlang(const std::string& program);

// Whether `job` has `program` run as a driver. A drop-in's job stays with the driver.
bool IsForDriver(const std::string& program, const v1::Job& job);

// Asks the driver what it would start. If that is one run of its front end, it runs that instead.
absl::StatusOr<JobRun> RunFrontEnd(
    const v1::Job& job, const RunOptions& options,
    absl::FunctionRef<absl::StatusOr<JobRun>(const v1::Job&, const RunOptions&)> run);

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_FRONT_END_H_

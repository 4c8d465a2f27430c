#ifndef MLIRD_CLIENT_COMPARE_PARTING_H_
#define MLIRD_CLIENT_COMPARE_PARTING_H_

#include <string>

#include "mlird/client.h"
#include "mlird/v1/comparison.pb.h"

namespace mlird {

// `job` with the run's toolchain, and with its pipeline if it has one.
v1::Job JobOf(const v1::ComparedRun& run, v1::Job job);

// Traces the jobs of `a` and `b`. Where that shows no step at which they part, the error's message
// says why.
absl::StatusOr<v1::Parting> FindParting(Client& client, const v1::Job& job,
                                        const v1::ComparedRun& a, const v1::ComparedRun& b);

}  // namespace mlird

#endif  // MLIRD_CLIENT_COMPARE_PARTING_H_

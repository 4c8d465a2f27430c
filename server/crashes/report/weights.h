// A model's weights are nearly all of its file, and seldom what makes a compiler fail. Runs in the
// server.

#ifndef MLIRD_SERVER_CRASHES_REPORT_WEIGHTS_H_
#define MLIRD_SERVER_CRASHES_REPORT_WEIGHTS_H_

#include <optional>

#include "server/crashes/report/case.h"

namespace mlird {

// The case with its input as text that lacks the data of `dense_resource`. Nothing if that would
// spare little, or if the input cannot be read within the case's limits.
std::optional<Case> WithoutWeights(JobRunner& runner, const Case& failing);

// Makes the case hold what it has as blobs, as a reproducer has to.
absl::Status ReadBlobs(JobRunner& runner, Case& failing);

}  // namespace mlird

#endif  // MLIRD_SERVER_CRASHES_REPORT_WEIGHTS_H_

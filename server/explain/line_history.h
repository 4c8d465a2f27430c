// What became of the ops on one line of the input, from the lineage of a trace.

#ifndef MLIRD_SERVER_EXPLAIN_LINE_HISTORY_H_
#define MLIRD_SERVER_EXPLAIN_LINE_HISTORY_H_

#include <map>
#include <vector>

#include "absl/status/statusor.h"
#include "mlird/v1/trace_service.pb.h"

namespace mlird {

// The last that was heard of each step.
using StepsByPosition = std::map<std::vector<uint32_t>, v1::TraceStep>;

absl::StatusOr<v1::LineHistory> FollowLine(const StepsByPosition& steps, uint32_t line);

}  // namespace mlird

#endif  // MLIRD_SERVER_EXPLAIN_LINE_HISTORY_H_

// What a TraceTree has that takes all of its steps to work out.

#ifndef MLIRD_CLIENT_API_TRACE_SUMS_H_
#define MLIRD_CLIENT_API_TRACE_SUMS_H_

#include <vector>

#include "absl/status/status.h"
#include "mlird/v1/trace_service.pb.h"

namespace mlird {

// Threads decide the numbers that ops and listings come with. This gives them others, by the order
// of `steps`, and drops listings that no step has. A lineage that passes has lists of equal
// lengths.
absl::Status RenumberOps(std::vector<v1::TraceStep>& steps,
                         google::protobuf::RepeatedPtrField<v1::TraceListing>& listings);

// Sets the tree's times, and takes those of patterns out of its steps.
void AddUpTimes(v1::TraceTree& tree);

}  // namespace mlird

#endif  // MLIRD_CLIENT_API_TRACE_SUMS_H_

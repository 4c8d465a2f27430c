#ifndef MLIRD_SERVER_EXPLAIN_BISECT_REFERENCE_H_
#define MLIRD_SERVER_EXPLAIN_BISECT_REFERENCE_H_

#include "mlird/v1/bisect_service.pb.h"
#include "server/explain/bisect/lab.h"

namespace mlird {

// Gives `lab` its reference: `input`, plainly lowered. Where that does not run, or not in the same
// way twice, it says so in `response` and returns false.
bool FindReference(Lab& lab, const std::string& input, v1::BisectResponse& response);

}  // namespace mlird

#endif  // MLIRD_SERVER_EXPLAIN_BISECT_REFERENCE_H_

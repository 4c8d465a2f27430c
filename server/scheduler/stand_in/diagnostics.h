#ifndef MLIRD_SERVER_SCHEDULER_STAND_IN_DIAGNOSTICS_H_
#define MLIRD_SERVER_SCHEDULER_STAND_IN_DIAGNOSTICS_H_

#include <cstdint>
#include <vector>

#include "mlird/v1/result.pb.h"

namespace mlird {

// Moves the diagnostics that LLVM's source manager printed out of `result.error_output`, and puts
// them first in `result.diagnostics`. Returns where each of them began in that text.
std::vector<uint64_t> TakeOutDiagnostics(v1::JobResult& result);

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_STAND_IN_DIAGNOSTICS_H_

#ifndef MLIRD_CLIENT_TRACE_TIMES_H_
#define MLIRD_CLIENT_TRACE_TIMES_H_

#include <string>

#include "client/render/output.h"
#include "mlird/v1/trace_service.pb.h"

namespace mlird {

// The total, and tables of the slowest passes and patterns. Empty if no pass has finished.
std::string RenderTimes(const v1::TraceTree& tree, const Painter& paint);

}  // namespace mlird

#endif  // MLIRD_CLIENT_TRACE_TIMES_H_

// What the server says of itself and its jobs. Thread-safe.

#ifndef MLIRD_SERVER_ENGINE_STATUS_H_
#define MLIRD_SERVER_ENGINE_STATUS_H_

#include "mlird/v1/server_service.pb.h"
#include "server/engine/engine.h"

namespace mlird {

v1::GetStatusResponse StatusOf(Engine& engine, const Caller& caller);

// Those that `caller` may see.
v1::ListJobsResponse JobsOf(Engine& engine, const Caller& caller);

}  // namespace mlird

#endif  // MLIRD_SERVER_ENGINE_STATUS_H_

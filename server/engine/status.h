// The server and its jobs, as ServerService says. Thread-safe.

#ifndef MLIRD_SERVER_ENGINE_STATUS_H_
#define MLIRD_SERVER_ENGINE_STATUS_H_

#include "mlird/v1/server_service.pb.h"
#include "server/engine/engine.h"

namespace mlird {

absl::Status GetStatus(Engine& engine, const Caller& caller, v1::GetStatusResponse& status);
absl::Status ListJobs(Engine& engine, const Call& call, v1::ListJobsResponse& jobs);
absl::Status CancelJob(Engine& engine, const Caller& caller, uint64_t id);
absl::Status StopServer(Engine& engine, const Caller& caller, const v1::StopRequest& request);

}  // namespace mlird

#endif  // MLIRD_SERVER_ENGINE_STATUS_H_

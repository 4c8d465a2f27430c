// Jobs whose passes are watched, as TraceService says. Thread-safe. Runs in the server.

#ifndef MLIRD_SERVER_EXPLAIN_TRACE_H_
#define MLIRD_SERVER_EXPLAIN_TRACE_H_

#include "mlird/v1/trace_service.pb.h"
#include "server/engine/engine.h"

namespace mlird {

absl::Status TraceJob(Engine& engine, const Call& call, const v1::TraceRequest& request,
                      absl::FunctionRef<void(v1::TraceResponse)> send);

absl::Status ExportStep(Engine& engine, const Call& call, const v1::ExportStepRequest& request,
                        v1::ExportStepResponse& response);

absl::Status Blame(Engine& engine, const Call& call, const v1::BlameRequest& request,
                   v1::BlameResponse& response);

}  // namespace mlird

#endif  // MLIRD_SERVER_EXPLAIN_TRACE_H_

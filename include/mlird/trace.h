// What each pass of a job did. mlird/v1/trace_service.proto describes the messages.

#ifndef MLIRD_TRACE_H_
#define MLIRD_TRACE_H_

#include "absl/functional/function_ref.h"
#include "mlird/client.h"
#include "mlird/v1/trace_service.pb.h"

namespace mlird {

// Calls `on_event` with each message as it comes. An error from it ends the job, and is returned.
// Once a message has come, a lost connection is an Aborted error, and the job is not sent again.
absl::Status StreamTrace(Client& client, const v1::TraceRequest& request,
                         absl::FunctionRef<absl::Status(v1::TraceResponse&)> on_event);

// The whole trace in order, without `texts`: each of those goes to `on_ir` as it comes.
absl::StatusOr<v1::TraceTree> TraceJob(Client& client, const v1::TraceRequest& request,
                                       absl::FunctionRef<absl::Status(const v1::TraceIr&)> on_ir);

absl::StatusOr<v1::ExportStepResponse> ExportStep(Client& client,
                                                  const v1::ExportStepRequest& request);

absl::StatusOr<v1::BlameResponse> Blame(Client& client, const v1::BlameRequest& request);

}  // namespace mlird

#endif  // MLIRD_TRACE_H_

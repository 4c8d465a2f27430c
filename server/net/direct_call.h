#ifndef MLIRD_SERVER_NET_DIRECT_CALL_H_
#define MLIRD_SERVER_NET_DIRECT_CALL_H_

#include "absl/status/status.h"
#include "lib/base/call.h"

namespace mlird {

class Engine;

// Runs the one job of a drop-in's connection, on the drop-in's own descriptors. The conversation is
// in proto/mlird/internal/direct.proto. A `refusal` that is an error is the answer instead.
void ServeDirectCall(Engine& engine, const Caller& caller, int connection,
                     const absl::Status& refusal);

}  // namespace mlird

#endif  // MLIRD_SERVER_NET_DIRECT_CALL_H_

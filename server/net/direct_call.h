#ifndef MLIRD_SERVER_NET_DIRECT_CALL_H_
#define MLIRD_SERVER_NET_DIRECT_CALL_H_

#include "lib/base/call.h"

namespace mlird {

class Engine;

// Runs the one job of a drop-in's connection, on the drop-in's own descriptors. The conversation is
// in proto/mlird/internal/direct.proto.
void ServeDirectCall(Engine& engine, const Caller& caller, int connection);

}  // namespace mlird

#endif  // MLIRD_SERVER_NET_DIRECT_CALL_H_

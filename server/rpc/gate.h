// The gRPC edge of the server: who is calling, and how an absl::Status goes back.

#ifndef MLIRD_SERVER_RPC_GATE_H_
#define MLIRD_SERVER_RPC_GATE_H_

#include <functional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "google/protobuf/message.h"
#include "grpcpp/server_context.h"
#include "lib/base/call.h"

namespace mlird {

// Each place that the server listens on has one. Thread-safe.
class Gate {
 public:
  using Identify = std::function<absl::StatusOr<Caller>(const grpc::ServerContext&)>;

  Gate(Identify identify, bool compress) : identify_(std::move(identify)), compress_(compress) {}

  // The body of every RPC: calls `handle` if the caller may call.
  grpc::Status Serve(grpc::ServerContext* context,
                     absl::FunctionRef<absl::Status(const Call&)> handle) const;

 private:
  const Identify identify_;
  const bool compress_;
};

// Takes the command-line flags out of its messages, for a caller that has none.
void WordForCaller(const grpc::ServerContext& context, google::protobuf::Message& response);

}  // namespace mlird

#endif  // MLIRD_SERVER_RPC_GATE_H_

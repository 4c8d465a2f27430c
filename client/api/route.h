// What a client and a farm's proxy tell each other. docker/haproxy.cfg is the other side.

#ifndef MLIRD_CLIENT_API_ROUTE_H_
#define MLIRD_CLIENT_API_ROUTE_H_

#include <string>

#include "google/protobuf/message.h"
#include "grpcpp/client_context.h"
#include "mlird/v1/job.pb.h"

namespace mlird {

// After a call: the most servers behind the proxy that it went through, or zero without one.
int FarmSize(const grpc::ClientContext& context);

// After a call: the proxy's name for the server that answered, or empty.
std::string FarmServerOf(const grpc::ClientContext& context);

// The proxy's name for a server. They count from 1.
std::string FarmServerName(int number);

// Null for a request without one.
const v1::Job* JobOf(const google::protobuf::Message& request);

// Whether a proxy says that the call's server went away before its answer was complete, and
// the call can start again. A stream that has begun cannot.
bool WasLostBehindProxy(const google::protobuf::Message& request, const grpc::Status& status);

// Steers the attempts of one call. Not thread-safe.
class Route {
 public:
  // `request` is null where there can be no proxy. `server` may be empty.
  Route(const google::protobuf::Message* request, std::string server);

  // Jobs on one input go to one server at first, which may have its weights and the IR after their
  // first passes. Each further attempt may go to another, since that one is full, draining or gone.
  void BeginAttempt();
  // For the rest of this attempt, unless `server` is empty.
  void StayWith(std::string server);
  void AddHeaders(grpc::ClientContext& context) const;

 private:
  const std::string server_;
  std::string chosen_ = server_;
  std::string digest_;
  int attempt_ = -1;
};

}  // namespace mlird

#endif  // MLIRD_CLIENT_API_ROUTE_H_

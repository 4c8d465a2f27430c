// What a client and a farm's proxy tell each other. docker/haproxy.cfg is the other side.

#ifndef MLIRD_CLIENT_API_ROUTE_H_
#define MLIRD_CLIENT_API_ROUTE_H_

#include <string>

#include "google/protobuf/message.h"
#include "grpcpp/client_context.h"

namespace mlird {

// After a call: the most servers behind the proxy that it went through, or zero without one.
int FarmSize(const grpc::ClientContext& context);

// The proxy's name for a server. They count from 1.
std::string FarmServerName(int number);

bool CarriesJob(const google::protobuf::Message& request);

// Whether a proxy says that the call's server went away before its answer was complete, and
// the call can start again. A stream that has begun cannot.
bool WasLostBehindProxy(const google::protobuf::Message& request, const grpc::Status& status);

// Steers the attempts of one call. Not thread-safe.
class Route {
 public:
  // `request` is null where there can be no proxy. `server` may be empty.
  Route(const google::protobuf::Message* request, std::string server);

  // Equal requests go to one server at first. Each further attempt may go to another, since that
  // one is full, draining or gone.
  void AddHeaders(grpc::ClientContext& context);

 private:
  const std::string server_;
  std::string digest_;
  int attempts_ = 0;
};

}  // namespace mlird

#endif  // MLIRD_CLIENT_API_ROUTE_H_

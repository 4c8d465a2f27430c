#ifndef MLIRD_SERVER_NET_ENDPOINT_H_
#define MLIRD_SERVER_NET_ENDPOINT_H_

#include <functional>
#include <memory>

#include "lib/base/descriptor.h"
#include "server/rpc/gate.h"
#include "server/rpc/services.h"

namespace grpc {
class Server;
class ServerBuilder;
}  // namespace grpc

namespace mlird {

struct Backend;

// A gRPC server with every service, health and reflection, behind one gate.
// Thread-safe.
class Endpoint {
 public:
  // `configure` may add a port. Returns null if gRPC does not start.
  static std::unique_ptr<Endpoint> Start(
      Backend& backend, Gate gate, const std::function<void(grpc::ServerBuilder&)>& configure);

  // Breaks off its calls.
  ~Endpoint();

  // Serves a connection that was accepted elsewhere.
  void Adopt(Descriptor connection);

  // Tells health checks that no more jobs should come here.
  void BeginDraining();

 private:
  explicit Endpoint(Gate gate);

  const Gate gate_;
  Services services_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_NET_ENDPOINT_H_

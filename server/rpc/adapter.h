// Each *_service.cc turns the RPCs of one service into calls of the backend, and decides nothing.

#ifndef MLIRD_SERVER_RPC_ADAPTER_H_
#define MLIRD_SERVER_RPC_ADAPTER_H_

#include <memory>
#include <vector>

#include "grpcpp/impl/service_type.h"
#include "server/rpc/backend.h"
#include "server/rpc/gate.h"

namespace mlird {

// `Generated` is such as v1::CompileService. There is one for each place that the server listens
// on.
template <typename Generated>
class Adapter : public Generated::Service {
 public:
  Adapter(Backend& backend, const Gate& gate)
      : backend_(backend), engine_(backend.engine), gate_(gate) {}

 protected:
  Backend& backend_;
  Engine& engine_;
  const Gate& gate_;
};

using AdapterFactory = std::unique_ptr<grpc::Service> (*)(Backend&, const Gate&);

// In no order.
inline std::vector<AdapterFactory>& Adapters() {
  static auto& factories = *new std::vector<AdapterFactory>;
  return factories;
}

// Define one at namespace scope.
template <typename Service>
struct AdapterRegistration {
  AdapterRegistration() {
    Adapters().push_back([](Backend& backend, const Gate& gate) -> std::unique_ptr<grpc::Service> {
      return std::make_unique<Service>(backend, gate);
    });
  }
};

}  // namespace mlird

#endif  // MLIRD_SERVER_RPC_ADAPTER_H_

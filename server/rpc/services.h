// Every RPC, with the function that answers it. Nothing is decided here.

#ifndef MLIRD_SERVER_RPC_SERVICES_H_
#define MLIRD_SERVER_RPC_SERVICES_H_

#include <memory>
#include <vector>

#include "grpcpp/impl/service_type.h"
#include "server/rpc/backend.h"
#include "server/rpc/gate.h"

namespace mlird {

// A set for one place that the server listens on.
std::vector<std::unique_ptr<grpc::Service>> MakeServices(Backend& backend, const Gate& gate);

}  // namespace mlird

#endif  // MLIRD_SERVER_RPC_SERVICES_H_

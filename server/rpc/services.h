// Every RPC, with the function that answers it. Nothing is decided here.

#ifndef MLIRD_SERVER_RPC_SERVICES_H_
#define MLIRD_SERVER_RPC_SERVICES_H_

#include <map>
#include <memory>
#include <string>

#include "grpcpp/impl/service_type.h"
#include "server/rpc/backend.h"
#include "server/rpc/gate.h"

namespace mlird {

// By their full names, such as "mlird.v1.CompileService".
using Services = std::map<std::string, std::unique_ptr<grpc::Service>>;

// A set for one place that the server listens on.
Services MakeServices(Backend& backend, const Gate& gate);

}  // namespace mlird

#endif  // MLIRD_SERVER_RPC_SERVICES_H_

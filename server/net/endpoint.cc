#include "server/net/endpoint.h"

#include <fcntl.h>

#include "absl/base/call_once.h"
#include "absl/time/clock.h"
#include "grpc/grpc.h"
#include "grpc/health/v1/health.pb.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/impl/service_type.h"
#include "grpcpp/resource_quota.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "grpcpp/server_posix.h"
#include "server/net/listener.h"
#include "server/rpc/services.h"

namespace mlird {

namespace {

class CallCounter : public grpc::Server::GlobalCallbacks {
 public:
  void PreSynchronousRequest(grpc::ServerContext* /*context*/) override { ++calls_in_progress; }
  void PostSynchronousRequest(grpc::ServerContext* /*context*/) override { --calls_in_progress; }
};

}  // namespace

Endpoint::Endpoint(Gate gate) : gate_(std::move(gate)) {}

std::unique_ptr<Endpoint> Endpoint::Start(
    Backend& backend, Gate gate, const std::function<void(grpc::ServerBuilder&)>& configure) {
  static absl::once_flag once;
  absl::call_once(once, [] {
    // Never undone: after a large answer, that can wait ten seconds for one of gRPC's pollers.
    grpc_init();
    grpc::health::v1::HealthCheckRequest::descriptor();  // Links it, for reflection to find.
    grpc::Server::SetGlobalCallbacks(new CallCounter);
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  });

  std::unique_ptr<Endpoint> endpoint(new Endpoint(std::move(gate)));
  grpc::ServerBuilder builder;
  // A little over the limit, so that a request near it is refused by name.
  builder.SetMaxReceiveMessageSize(
      static_cast<int>(backend.engine.settings().limits.request_bytes + kMiB));
  // Otherwise two servers share a port without a word.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Notice a client whose machine is gone, and let clients do the same during a long job.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  // Keeps a thread from being started and ended for each call.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS,
                              static_cast<int>(backend.engine.settings().jobs) + 2);
  endpoint->services_ = MakeServices(backend, endpoint->gate_);
  for (const auto& [name, service] : endpoint->services_) builder.RegisterService(service.get());
  builder.SetResourceQuota(
      grpc::ResourceQuota().SetMaxThreads(MaxCallThreads(/*descriptors_per_call=*/0)));
  configure(builder);
  endpoint->server_ = builder.BuildAndStart();
  if (endpoint->server_ == nullptr) return nullptr;
  for (const auto& [name, service] : endpoint->services_) {
    endpoint->server_->GetHealthCheckService()->SetServingStatus(name, true);
  }
  return endpoint;
}

Endpoint::~Endpoint() {
  if (server_ == nullptr) return;
  // Without a deadline it would also wait for idle clients, which do not answer its goodbye.
  server_->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(200));
}

void Endpoint::Adopt(Descriptor connection) {
  fcntl(connection.get(), F_SETFL, O_NONBLOCK);
  grpc::AddInsecureChannelFromFd(server_.get(), connection.Release());
}

void Endpoint::BeginDraining() { server_->GetHealthCheckService()->Shutdown(); }

}  // namespace mlird

#include "mlird/v1/toolchain_service.grpc.pb.h"
#include "server/rpc/adapter.h"

namespace mlird {
namespace {

class ToolchainService final : public Adapter<v1::ToolchainService> {
 public:
  using Adapter::Adapter;

  grpc::Status ListToolchains(grpc::ServerContext* context,
                              const v1::ListToolchainsRequest* request,
                              v1::ListToolchainsResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) {
      return backend_.toolchains.List(request->name(), call, *response);
    });
  }

  grpc::Status AddToolchain(grpc::ServerContext* context, const v1::AddToolchainRequest* request,
                            v1::AddToolchainResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) {
      return backend_.toolchains.Add(request->toolchain(), call, *response);
    });
  }

  grpc::Status RemoveToolchain(grpc::ServerContext* context,
                               const v1::RemoveToolchainRequest* request,
                               v1::RemoveToolchainResponse* /*response*/) override {
    return gate_.Serve(context, [&](const Call& call) {
      return backend_.toolchains.Remove(request->name(), call);
    });
  }
};

const AdapterRegistration<ToolchainService> kRegistration;

}  // namespace
}  // namespace mlird

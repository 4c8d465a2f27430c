#include "mlird/toolchains.h"

#include "client/api/caller_process.h"
#include "client/api/connection.h"
#include "lib/wire/fields.h"
#include "mlird/v1/toolchain_service.grpc.pb.h"

namespace mlird {

using v1::ToolchainService;

absl::StatusOr<v1::ListToolchainsResponse> ListToolchains(Client& client, const std::string& name) {
  v1::ListToolchainsRequest request;
  request.set_name(ToolchainField(name));
  return client.connection().Unary<ToolchainService>(&ToolchainService::Stub::ListToolchains,
                                                     request);
}

absl::StatusOr<v1::AddToolchainResponse> AddToolchain(Client& client, v1::Toolchain toolchain) {
  v1::AddToolchainRequest request;
  *request.mutable_toolchain() = std::move(toolchain);
  return client.connection().Unary<ToolchainService>(&ToolchainService::Stub::AddToolchain,
                                                     request);
}

absl::Status RemoveToolchain(Client& client, const std::string& name) {
  v1::RemoveToolchainRequest request;
  request.set_name(ValidUtf8(name));
  return client.connection()
      .Unary<ToolchainService>(&ToolchainService::Stub::RemoveToolchain, request)
      .status();
}

}  // namespace mlird

// A TCP port, and who may call on it.

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "grpcpp/security/auth_metadata_processor.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server_builder.h"
#include "lib/base/files.h"
#include "lib/base/network.h"
#include "lib/base/status_macros.h"
#include "server/net/endpoint.h"
#include "server/net/listener.h"
#include "server/net/tls_files.h"
#include "server/net/tokens.h"
#include "server/rpc/backend.h"

namespace mlird {
namespace {

using Metadata = std::multimap<grpc::string_ref, grpc::string_ref>;

absl::string_view Header(const Metadata& metadata, const char* name) {
  const auto found = metadata.find(name);
  if (found == metadata.end()) return {};
  return {found->second.data(), found->second.size()};
}

// Turns a call without a good token away before its request is read into memory.
class EarlyTokenCheck : public grpc::AuthMetadataProcessor {
 public:
  explicit EarlyTokenCheck(TokenTable tokens) : tokens_(std::move(tokens)) {}

  bool IsBlocking() const override { return false; }

  grpc::Status Process(const InputMetadata& metadata, grpc::AuthContext* /*context*/,
                       OutputMetadata* /*consumed*/, OutputMetadata* /*response*/) override {
    // A load balancer has no token.
    if (absl::StartsWith(Header(metadata, ":path"), "/grpc.health.v1.Health/")) {
      return grpc::Status::OK;
    }
    const absl::Status status = tokens_.Identify(Header(metadata, "authorization")).status();
    return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
  }

 private:
  const TokenTable tokens_;
};

absl::StatusOr<Caller> Identify(const grpc::ServerContext& context, const Settings& settings,
                                const std::optional<TokenTable>& tokens) {
  if (tokens) return tokens->Identify(Header(context.client_metadata(), "authorization"));
  if (settings.tls_client_ca.empty()) {
    // Such as "ipv4:127.0.0.1:40000".
    const std::string peer = context.peer();
    return Caller{.name = peer.substr(0, peer.rfind(':'))};
  }
  const std::vector<grpc::string_ref> names =
      context.auth_context()->FindPropertyValues("x509_common_name");
  if (names.empty() || names[0].empty()) {
    return absl::UnauthenticatedError("the client certificate has no common name");
  }
  const std::string name(names[0].data(), names[0].size());
  return Caller{.name = "cert:" + name,
                .is_administrator = std::ranges::count(settings.administrators, name) > 0};
}

absl::Status CheckExposure(Backend& backend, const std::string& address) {
  const Settings& settings = backend.engine.settings();
  MLIRD_ASSIGN_OR_RETURN(const Supervisor::Process worker,
                         backend.engine.toolchains().opt().Current());
  if (const std::string& error = worker->hello().seal_error(); !error.empty()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "will not listen on ", address, ", because it cannot seal jobs here: ", error));
  }
  const bool knows_callers = !settings.tokens_file.empty() || !settings.tls_client_ca.empty();
  if (IsLoopback(address) || settings.insecure || (knows_callers && !settings.tls_key.empty())) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(absl::StrCat(
      address, " can be reached from other machines; give --tls-cert and --tls-key with --tokens ",
      "or --tls-client-ca, or else --insecure"));
}

absl::StatusOr<std::optional<TokenTable>> LoadTokens(const std::string& path) {
  if (path.empty()) return std::nullopt;
  MLIRD_ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  absl::StatusOr<TokenTable> tokens = TokenTable::Parse(text);
  if (tokens.ok()) return *std::move(tokens);
  return absl::InvalidArgumentError(
      absl::StrCat("cannot use the tokens in '", path, "': ", tokens.status().message()));
}

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> MakeCredentials(
    const Settings& settings, const std::optional<TokenTable>& tokens) {
  if (settings.tls_key.empty()) return grpc::InsecureServerCredentials();
  MLIRD_ASSIGN_OR_RETURN(const TlsFiles files, ReadTlsFiles(settings));
  grpc::SslServerCredentialsOptions options(
      files.client_ca.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                              : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = files.client_ca;
  options.pem_key_cert_pairs.push_back({files.key, files.certificate});
  std::shared_ptr<grpc::ServerCredentials> credentials = grpc::SslServerCredentials(options);
  if (tokens) credentials->SetAuthMetadataProcessor(std::make_shared<EarlyTokenCheck>(*tokens));
  return credentials;
}

class TcpListener : public Listener {
 public:
  TcpListener(std::string address, std::unique_ptr<Endpoint> endpoint)
      : address_(std::move(address)), endpoint_(std::move(endpoint)) {}

  std::string address() const override { return address_; }
  void BeginDraining() override { endpoint_->BeginDraining(); }

 private:
  const std::string address_;
  const std::unique_ptr<Endpoint> endpoint_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> ListenOnTcp(Backend& backend,
                                                      const std::string& address) {
  const Settings& settings = backend.engine.settings();
  MLIRD_ASSIGN_OR_RETURN(const HostPort place, SplitHostPort(address));
  MLIRD_RETURN_IF_ERROR(CheckExposure(backend, address));
  MLIRD_ASSIGN_OR_RETURN(const std::optional<TokenTable> tokens, LoadTokens(settings.tokens_file));
  MLIRD_ASSIGN_OR_RETURN(const auto credentials, MakeCredentials(settings, tokens));
  MLIRD_RETURN_IF_ERROR(CheckCanListen(address));

  const Gate gate(
      [&settings, tokens](const grpc::ServerContext& context) {
        return Identify(context, settings, tokens);
      },
      /*compress=*/true);
  int port = 0;
  std::unique_ptr<Endpoint> endpoint = Endpoint::Start(
      backend, gate,
      [&](grpc::ServerBuilder& builder) { builder.AddListeningPort(address, credentials, &port); });
  if (endpoint == nullptr) return absl::UnavailableError("cannot listen on " + address);
  return std::make_unique<TcpListener>(absl::StrCat(place.host, ":", port), std::move(endpoint));
}

}  // namespace mlird

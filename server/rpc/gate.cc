#include "server/rpc/gate.h"

#include "lib/report/without_flags.h"

namespace mlird {
namespace {

grpc::Status ToGrpc(const absl::Status& status) {
  // A client drops a status whose text, once escaped, is over 8 KB.
  constexpr size_t kMaxMessageBytes = 2500;
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message().substr(0, kMaxMessageBytes))};
}

bool HasFlags(const grpc::ServerContext& context) {
  return context.client_metadata().contains(kFlagsHeader);
}

}  // namespace

void WordForCaller(const grpc::ServerContext& context, google::protobuf::Message& response) {
  if (!HasFlags(context)) RewordWithoutFlags(response);
}

grpc::Status Gate::Serve(grpc::ServerContext* context,
                         absl::FunctionRef<absl::Status(const Call&)> handle) const {
  absl::StatusOr<Caller> caller = identify_(*context);
  if (!caller.ok()) return ToGrpc(caller.status());
  if (compress_) context->set_compression_level(GRPC_COMPRESS_LEVEL_LOW);
  const auto client = context->client_metadata().find(kClientHeader);
  const auto deadline = context->deadline();
  const absl::Status status =
      handle({.caller = *std::move(caller),
              .connection = context->peer(),
              .client = client == context->client_metadata().end()
                            ? ""
                            : std::string(client->second.data(), client->second.size()),
              .is_cancelled = [context, deadline] {
                return context->IsCancelled() || std::chrono::system_clock::now() > deadline;
              }});
  // Tells a refusal from a lost connection, after which an open job must not be sent again.
  if (absl::IsUnavailable(status)) context->AddTrailingMetadata("mlird-refused", "1");
  return ToGrpc(HasFlags(*context) ? status
                                   : absl::Status(status.code(), WithoutFlags(status.message())));
}

}  // namespace mlird

#include "mlird/client.h"

#include "absl/cleanup/cleanup.h"
#include "client/api/connection.h"
#include "lib/base/status_macros.h"
#include "lib/wire/fields.h"
#include "mlird/v1/compile_service.grpc.pb.h"
#include "mlird/v1/server_service.grpc.pb.h"

namespace mlird {

using v1::CompileService;
using v1::ServerService;

namespace {

template <typename Request, typename Response>
absl::StatusOr<Response> Ask(Connection& connection,
                             grpc::Status (ServerService::Stub::*method)(grpc::ClientContext*,
                                                                         const Request&, Response*),
                             const Request& request) {
  Response response;
  MLIRD_RETURN_IF_ERROR(connection.CallBriefly(
      request, [&](const Connection::ChannelPointer& channel, grpc::ClientContext& context) {
        return (ServerService::Stub(channel).*method)(&context, request, &response);
      }));
  return response;
}

}  // namespace

Client::Client() : connection_(std::make_unique<Connection>(ClientOptions::FromEnvironment())) {}

Client::Client(ClientOptions options)
    : connection_(std::make_unique<Connection>(std::move(options))) {}

Client::~Client() = default;

absl::StatusOr<v1::JobResult> Client::Compile(const v1::Job& job, absl::Time deadline) {
  // The request borrows the job, which may be hundreds of megabytes.
  v1::CompileRequest request;
  request.unsafe_arena_set_allocated_job(const_cast<v1::Job*>(&job));
  const absl::Cleanup give_back = [&] { request.unsafe_arena_release_job(); };
  MLIRD_ASSIGN_OR_RETURN(
      v1::CompileResponse response,
      connection_->Unary<CompileService>(&CompileService::Stub::Compile, request, deadline));
  return std::move(*response.mutable_result());
}

absl::StatusOr<v1::GetStatusResponse> Client::GetStatus() {
  return Ask(*connection_, &ServerService::Stub::GetStatus, v1::GetStatusRequest());
}

absl::StatusOr<v1::ListJobsResponse> Client::ListJobs() {
  return Ask(*connection_, &ServerService::Stub::ListJobs, v1::ListJobsRequest());
}

absl::Status Client::CancelJob(uint64_t id) {
  v1::CancelJobRequest request;
  request.set_id(id);
  return Ask(*connection_, &ServerService::Stub::CancelJob, request).status();
}

absl::Status Client::StopServer(absl::Duration grace) {
  v1::StopRequest request;
  if (grace != absl::InfiniteDuration()) *request.mutable_grace() = ToProto(grace);
  return Ask(*connection_, &ServerService::Stub::Stop, request).status();
}

const absl::StatusOr<ClientOptions>& Client::options() const { return connection_->options(); }

void Client::Disconnect() { connection_->Close(); }

absl::StatusOr<bool> Client::AllowsOpenJobs() { return connection_->IsToOwnServer(); }

}  // namespace mlird

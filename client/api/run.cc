#include "mlird/run.h"

#include "client/api/connection.h"
#include "lib/base/status_macros.h"
#include "mlird/v1/bisect_service.grpc.pb.h"
#include "mlird/v1/run_service.grpc.pb.h"

namespace mlird {

absl::StatusOr<v1::RunResponse> RunModule(Client& client, const v1::RunRequest& request,
                                          absl::Time deadline) {
  return client.connection().Unary<v1::RunService>(&v1::RunService::Stub::Run, request, deadline);
}

absl::StatusOr<v1::BisectResponse> Bisect(
    Client& client, const v1::BisectRequest& request,
    const std::function<void(const std::string&)>& on_progress) {
  v1::BisectResponse last;
  const auto attempt = [&](const Connection::ChannelPointer& channel,
                           grpc::ClientContext& context) {
    const auto reader = v1::BisectService::Stub(channel).Bisect(&context, request);
    for (v1::BisectResponse response; reader->Read(&response); last.Swap(&response)) {
      if (on_progress && !response.progress().empty()) on_progress(response.progress());
    }
    return reader->Finish();
  };
  MLIRD_RETURN_IF_ERROR(client.connection().Call(request, attempt));
  return last;
}

}  // namespace mlird

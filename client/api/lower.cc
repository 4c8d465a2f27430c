#include "mlird/lower.h"

#include "client/api/connection.h"
#include "lib/base/status_macros.h"
#include "mlird/v1/lower_service.grpc.pb.h"

namespace mlird {

absl::StatusOr<v1::LowerResponse> Lower(
    Client& client, const v1::LowerRequest& request,
    const std::function<void(const v1::LowerResponse&)>& on_progress) {
  v1::LowerResponse last;
  const auto attempt = [&](const Connection::ChannelPointer& channel,
                           grpc::ClientContext& context) {
    const auto reader = v1::LowerService::Stub(channel).Lower(&context, request);
    for (v1::LowerResponse response; reader->Read(&response); last.Swap(&response)) {
      const bool is_answer = !response.pipeline().empty() || !response.furthest_pipeline().empty();
      if (on_progress && !is_answer) on_progress(response);
    }
    return reader->Finish();
  };
  MLIRD_RETURN_IF_ERROR(client.connection().Call(request, attempt));
  return last;
}

}  // namespace mlird

#include "mlird/reduce.h"

#include <thread>

#include "absl/synchronization/notification.h"
#include "client/api/connection.h"
#include "lib/base/status_macros.h"
#include "mlird/v1/reduce_service.grpc.pb.h"

namespace mlird {

absl::StatusOr<v1::ReduceResponse> Reduce(Client& client, const v1::ReduceRequest& request,
                                          const ReduceHooks& hooks) {
  v1::ReduceResponse whole;
  const auto attempt = [&](const Connection::ChannelPointer& channel,
                           grpc::ClientContext& context) {
    const auto reader = v1::ReduceService::Stub(channel).Reduce(&context, request);
    absl::Notification ended;
    std::thread watcher([&] {
      while (!ended.WaitForNotificationWithTimeout(absl::Milliseconds(20))) {
        if (hooks.should_stop()) return context.TryCancel();
      }
    });
    for (v1::ReduceResponse response; reader->Read(&response);) {
      if (!response.has_result()) response.mutable_result()->Swap(whole.mutable_result());
      whole.Swap(&response);
      if (whole.has_reduction()) hooks.on_progress(whole);
    }
    const grpc::Status status = reader->Finish();
    ended.Notify();
    watcher.join();
    // Trying again would start from the beginning, and replace the best so far by worse.
    if (status.error_code() == grpc::StatusCode::UNAVAILABLE && whole.has_reduction()) {
      return grpc::Status(grpc::StatusCode::ABORTED, "the connection to the server was lost");
    }
    return grpc::Status(status);
  };
  MLIRD_RETURN_IF_ERROR(client.connection().Call(request, attempt));
  return whole;
}

}  // namespace mlird

// The gRPC edge of the client.

#ifndef MLIRD_CLIENT_API_CONNECTION_H_
#define MLIRD_CLIENT_API_CONNECTION_H_

#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "google/protobuf/message.h"
#include "grpcpp/channel.h"
#include "grpcpp/client_context.h"
#include "mlird/client_options.h"

namespace mlird {

class Route;

namespace v1 {
class Job;
}  // namespace v1

// A channel that is made on first use, and again after it is lost. Thread-safe.
class Connection {
 public:
  using ChannelPointer = std::shared_ptr<grpc::Channel>;
  using Attempt = absl::FunctionRef<grpc::Status(const ChannelPointer&, grpc::ClientContext&)>;

  // If `options` is an error, every call returns that.
  explicit Connection(absl::StatusOr<ClientOptions> options) : options_(std::move(options)) {}

  // Calls `attempt`, which sends `request`, and again while it ends in UNAVAILABLE. So a streaming
  // call has to start afresh each time, or else return another code. A request with a field `job`
  // may go to the local server in the end; see ClientOptions::fall_back_to_local. An open job
  // that may have started is never sent again: its call ends in Aborted. A job's blobs are sent
  // first, for which it may be given their chunks.
  absl::Status Call(const google::protobuf::Message& request, Attempt attempt,
                    absl::Time deadline = absl::InfiniteFuture());

  // For example: Unary<v1::CompileService>(&v1::CompileService::Stub::Compile, request).
  template <typename Service, typename Request, typename Response>
  absl::StatusOr<Response> Unary(grpc::Status (Service::Stub::*method)(grpc::ClientContext*,
                                                                       const Request&, Response*),
                                 const Request& request,
                                 absl::Time deadline = absl::InfiniteFuture()) {
    Response response;
    const auto attempt = [&](const ChannelPointer& channel, grpc::ClientContext& context) {
      return (typename Service::Stub(channel).*method)(&context, request, &response);
    };
    if (absl::Status status = Call(request, attempt, deadline); !status.ok()) return status;
    return response;
  }

  // For a call that a server answers at once. One that does not counts as unavailable.
  absl::Status CallBriefly(const google::protobuf::Message& request, Attempt attempt);

  // For a further call that an attempt makes on its channel.
  void AddHeaders(const Route& route, grpc::ClientContext& context) const;

  // See blobs.h.
  absl::Status DescribeBlobs(v1::Job& job);

  absl::StatusOr<bool> IsToOwnServer();
  const absl::StatusOr<ClientOptions>& options() const { return options_; }
  void Close() ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  absl::Status CallServer(const google::protobuf::Message& request, Attempt attempt,
                          absl::Time deadline);
  grpc::Status UploadBlobs(const v1::Job& job, const ChannelPointer& channel, Route& route) const;
  absl::StatusOr<ChannelPointer> Channel() ABSL_LOCKS_EXCLUDED(mutex_);
  void Forget(const ChannelPointer& channel) ABSL_LOCKS_EXCLUDED(mutex_);
  absl::Status Explain(const grpc::Status& status) const;

  const absl::StatusOr<ClientOptions> options_;
  absl::Mutex mutex_;
  ChannelPointer channel_ ABSL_GUARDED_BY(mutex_);
  bool is_own_ ABSL_GUARDED_BY(mutex_) = false;
  // Made at the first fallback. Until `local_until_`, jobs go there without another try.
  std::unique_ptr<Connection> local_ ABSL_GUARDED_BY(mutex_);
  absl::Time local_until_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
};

}  // namespace mlird

#endif  // MLIRD_CLIENT_API_CONNECTION_H_

#include "absl/strings/str_cat.h"
#include "lib/base/log.h"
#include "lib/wire/fields.h"
#include "mlird/v1/server_service.grpc.pb.h"
#include "server/engine/status.h"
#include "server/rpc/adapter.h"

namespace mlird {
namespace {

class ServerService final : public Adapter<v1::ServerService> {
 public:
  using Adapter::Adapter;

  grpc::Status GetStatus(grpc::ServerContext* context, const v1::GetStatusRequest* /*request*/,
                         v1::GetStatusResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) {
      *response = StatusOf(engine_, call.caller);
      return absl::OkStatus();
    });
  }

  grpc::Status ListJobs(grpc::ServerContext* context, const v1::ListJobsRequest* /*request*/,
                        v1::ListJobsResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) {
      *response = JobsOf(engine_, call.caller);
      return absl::OkStatus();
    });
  }

  grpc::Status CancelJob(grpc::ServerContext* context, const v1::CancelJobRequest* request,
                         v1::CancelJobResponse* /*response*/) override {
    return gate_.Serve(context, [&](const Call& call) {
      if (engine_.queue().Cancel(call.caller, request->id())) return absl::OkStatus();
      return absl::NotFoundError(absl::StrCat("you have no job ", request->id(),
                                              "; 'mlird jobs' lists those that you have"));
    });
  }

  grpc::Status Stop(grpc::ServerContext* context, const v1::StopRequest* request,
                    v1::StopResponse* /*response*/) override {
    return gate_.Serve(context, [&](const Call& call) {
      if (!call.caller.is_administrator) {
        return absl::PermissionDeniedError(
            "only an administrator may stop the server; its own user can send it SIGTERM");
      }
      Log("told to stop by " + call.caller.name);
      engine_.lifetime().RequestStop(request->has_grace() ? FromProto(request->grace())
                                                          : absl::InfiniteDuration());
      return absl::OkStatus();
    });
  }
};

const AdapterRegistration<ServerService> kRegistration;

}  // namespace
}  // namespace mlird

#include "lib/base/status_macros.h"
#include "mlird/v1/crash_store_service.grpc.pb.h"
#include "server/crashes/replay.h"
#include "server/rpc/adapter.h"

namespace mlird {
namespace {

class CrashStoreService final : public Adapter<v1::CrashStoreService> {
 public:
  using Adapter::Adapter;

  grpc::Status ListCrashes(grpc::ServerContext* context, const v1::ListCrashesRequest* /*request*/,
                           v1::ListCrashesResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) -> absl::Status {
      MLIRD_ASSIGN_OR_RETURN(const auto crashes, backend_.crashes.store().List(call.caller));
      response->mutable_crashes()->Add(crashes.begin(), crashes.end());
      return absl::OkStatus();
    });
  }

  grpc::Status GetCrash(grpc::ServerContext* context, const v1::GetCrashRequest* request,
                        v1::GetCrashResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) -> absl::Status {
      MLIRD_ASSIGN_OR_RETURN(*response->mutable_stored(),
                             backend_.crashes.store().Get(call.caller, request->id()));
      return absl::OkStatus();
    });
  }

  grpc::Status ReplayCrashes(grpc::ServerContext* context, const v1::ReplayCrashesRequest* request,
                             v1::ReplayCrashesResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) {
      return mlird::ReplayCrashes(engine_, backend_.crashes.store(), call, *request, *response);
    });
  }

  grpc::Status RemoveCrashes(grpc::ServerContext* context, const v1::RemoveCrashesRequest* request,
                             v1::RemoveCrashesResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) -> absl::Status {
      MLIRD_ASSIGN_OR_RETURN(const auto ids,
                             backend_.crashes.store().Remove(
                                 call.caller, {request->ids().begin(), request->ids().end()}));
      response->mutable_ids()->Add(ids.begin(), ids.end());
      return absl::OkStatus();
    });
  }
};

const AdapterRegistration<CrashStoreService> kRegistration;

}  // namespace
}  // namespace mlird

#include "lib/base/status_macros.h"
#include "mlird/v1/compile_service.grpc.pb.h"
#include "server/rpc/adapter.h"

namespace mlird {
namespace {

class CompileService final : public Adapter<v1::CompileService> {
 public:
  using Adapter::Adapter;

  grpc::Status Compile(grpc::ServerContext* context, const v1::CompileRequest* request,
                       v1::CompileResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) -> absl::Status {
      MLIRD_ASSIGN_OR_RETURN(JobRun run, engine_.Run(request->job(), call));
      *response->mutable_result() = std::move(run.result);
      return absl::OkStatus();
    });
  }
};

const AdapterRegistration<CompileService> kRegistration;

}  // namespace
}  // namespace mlird

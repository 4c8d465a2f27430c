#include "lib/base/status_macros.h"
#include "mlird/v1/compile_service.grpc.pb.h"
#include "server/engine/engine.h"
#include "server/rpc/gate.h"

namespace mlird {
namespace {

class CompileService final : public v1::CompileService::Service {
 public:
  CompileService(Engine& engine, const Gate& gate) : engine_(engine), gate_(gate) {}

  grpc::Status Compile(grpc::ServerContext* context, const v1::CompileRequest* request,
                       v1::CompileResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) -> absl::Status {
      MLIRD_ASSIGN_OR_RETURN(JobRun run, engine_.Run(request->job(), call));
      *response->mutable_result() = std::move(run.result);
      return absl::OkStatus();
    });
  }

 private:
  Engine& engine_;
  const Gate& gate_;
};

const FeatureRegistration kRegistration(0, ServiceFeature<CompileService>::Create);

}  // namespace
}  // namespace mlird

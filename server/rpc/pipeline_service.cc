#include "mlird/v1/pipeline_service.grpc.pb.h"
#include "server/explain/queries.h"
#include "server/rpc/adapter.h"

namespace mlird {
namespace {

class PipelineService final : public Adapter<v1::PipelineService> {
 public:
  using Adapter::Adapter;

  grpc::Status CheckPipeline(grpc::ServerContext* context, const v1::CheckPipelineRequest* request,
                             v1::CheckPipelineResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) {
      return mlird::CheckPipeline(engine_, call, request->job(), *response);
    });
  }

  grpc::Status ListPasses(grpc::ServerContext* context, const v1::ListPassesRequest* request,
                          v1::ListPassesResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) {
      return AskCompiler(engine_, call, request->toolchain(), *request, *response);
    });
  }

  grpc::Status ListDialects(grpc::ServerContext* context, const v1::ListDialectsRequest* request,
                            v1::ListDialectsResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) {
      return AskCompiler(engine_, call, request->toolchain(), *request, *response);
    });
  }
};

const AdapterRegistration<PipelineService> kRegistration;

}  // namespace
}  // namespace mlird

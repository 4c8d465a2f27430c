#include "mlird/v1/reduce_service.grpc.pb.h"
#include "server/crashes/reduce_job.h"
#include "server/rpc/adapter.h"

namespace mlird {
namespace {

class ReduceService final : public Adapter<v1::ReduceService> {
 public:
  using Adapter::Adapter;

  grpc::Status Reduce(grpc::ServerContext* context, const v1::ReduceRequest* request,
                      grpc::ServerWriter<v1::ReduceResponse>* writer) override {
    return gate_.Serve(context, [&](const Call& call) {
      return ReduceJob(engine_, backend_.crashes.store(), call, *request,
                       [&](const v1::ReduceResponse& part) { writer->Write(part); });
    });
  }
};

const AdapterRegistration<ReduceService> kRegistration;

}  // namespace
}  // namespace mlird

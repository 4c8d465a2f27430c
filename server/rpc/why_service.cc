#include "mlird/v1/why_service.grpc.pb.h"
#include "server/explain/explain.h"
#include "server/rpc/adapter.h"

namespace mlird {
namespace {

class WhyService final : public Adapter<v1::WhyService> {
 public:
  using Adapter::Adapter;

  grpc::Status Why(grpc::ServerContext* context, const v1::WhyRequest* request,
                   v1::WhyResponse* response) override {
    return gate_.Serve(
        context, [&](const Call& call) { return mlird::Why(engine_, call, *request, *response); });
  }
};

const AdapterRegistration<WhyService> kRegistration;

}  // namespace
}  // namespace mlird

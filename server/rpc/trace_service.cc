#include "mlird/v1/trace_service.grpc.pb.h"
#include "server/explain/trace.h"
#include "server/rpc/adapter.h"

namespace mlird {
namespace {

class TraceService final : public Adapter<v1::TraceService> {
 public:
  using Adapter::Adapter;

  grpc::Status Trace(grpc::ServerContext* context, const v1::TraceRequest* request,
                     grpc::ServerWriter<v1::TraceResponse>* writer) override {
    return gate_.Serve(context, [&](const Call& call) {
      return TraceJob(engine_, call, *request, [&](const v1::TraceResponse& part) {
        // The IR is compressed already. A write fails only once the call is cancelled.
        grpc::WriteOptions options;
        if (part.has_ir()) options.set_no_compression();
        writer->Write(part, options);
      });
    });
  }

  grpc::Status ExportStep(grpc::ServerContext* context, const v1::ExportStepRequest* request,
                          v1::ExportStepResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) {
      return mlird::ExportStep(engine_, call, *request, *response);
    });
  }

  grpc::Status Blame(grpc::ServerContext* context, const v1::BlameRequest* request,
                     v1::BlameResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) {
      return mlird::Blame(engine_, call, *request, *response);
    });
  }
};

const AdapterRegistration<TraceService> kRegistration;

}  // namespace
}  // namespace mlird

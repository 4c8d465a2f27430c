#include "lib/base/status_macros.h"
#include "mlird/v1/why_service.grpc.pb.h"
#include "server/engine/engine.h"
#include "server/explain/explain.h"
#include "server/rpc/gate.h"

namespace mlird {
namespace {

class WhyService final : public v1::WhyService::Service {
 public:
  WhyService(Engine& engine, const Gate& gate) : engine_(engine), gate_(gate) {}

  grpc::Status Why(grpc::ServerContext* context, const v1::WhyRequest* request,
                   v1::WhyResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) -> absl::Status {
      MLIRD_ASSIGN_OR_RETURN(RunOptions options, OptionsToAskWhy(*request));
      options.needs = v1::CAPABILITY_WHY;
      MLIRD_ASSIGN_OR_RETURN(const std::unique_ptr<JobSlot> slot,
                             engine_.runner().Admit(request->job(), call));
      MLIRD_ASSIGN_OR_RETURN(JobRun run, engine_.Run(*slot, request->job(), options));
      *response->mutable_report() = MakeWhyReport(*slot, *request, run);
      if (slot->IsCancelled()) return absl::CancelledError("the job was cancelled");
      *response->mutable_result() = std::move(run.result);
      return absl::OkStatus();
    });
  }

 private:
  Engine& engine_;
  const Gate& gate_;
};

class WhyFeature : public ServiceFeature<WhyService> {
 public:
  using ServiceFeature::ServiceFeature;

  void AfterJob(JobSlot& slot, const v1::Job& job, JobRun& run) override {
    if (run.result.outcome() == v1::OUTCOME_FAILED && slot.Require(v1::CAPABILITY_WHY).ok()) {
      AddReasonsAsNotes(slot, job, run);
    }
  }
};

const FeatureRegistration kRegistration(30, [](Engine& engine) -> std::unique_ptr<Feature> {
  return std::make_unique<WhyFeature>(engine);
});

}  // namespace
}  // namespace mlird

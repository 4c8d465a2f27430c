#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/wire/fields.h"
#include "mlird/internal/pipeline.pb.h"
#include "mlird/v1/pipeline_service.grpc.pb.h"
#include "server/engine/engine.h"
#include "server/rpc/gate.h"

namespace mlird {
namespace {

bool TakeAnswer(const JobRun& run, google::protobuf::Message& answer) {
  return std::ranges::any_of(
      run.extensions, [&](const google::protobuf::Any& any) { return any.UnpackTo(&answer); });
}

class PipelineService final : public v1::PipelineService::Service {
 public:
  PipelineService(Engine& engine, const Gate& gate) : engine_(engine), gate_(gate) {}

  grpc::Status CheckPipeline(grpc::ServerContext* context, const v1::CheckPipelineRequest* request,
                             v1::CheckPipelineResponse* response) override {
    return gate_.Serve(context,
                       [&](const Call& call) { return Check(request->job(), call, *response); });
  }

  grpc::Status ListPasses(grpc::ServerContext* context, const v1::ListPassesRequest* request,
                          v1::ListPassesResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) {
      return Ask(*request, request->toolchain(), call, *response);
    });
  }

  grpc::Status ListDialects(grpc::ServerContext* context, const v1::ListDialectsRequest* request,
                            v1::ListDialectsResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) {
      return Ask(*request, request->toolchain(), call, *response);
    });
  }

 private:
  // Not through Engine::Run(): no pass runs, so there is nothing for other features to explain.
  absl::StatusOr<JobRun> Run(const v1::Job& job, const Call& call, RunOptions options) {
    MLIRD_ASSIGN_OR_RETURN(const std::unique_ptr<JobSlot> slot, engine_.runner().Admit(job, call));
    options.needs = v1::CAPABILITY_CHECK;
    return slot->Run(job, options);
  }

  absl::Status Check(v1::Job job, const Call& call, v1::CheckPipelineResponse& response) {
    if (!job.command().empty()) {
      return absl::InvalidArgumentError("a job to be checked has a pipeline, not a command");
    }
    job.clear_streams();
    job.clear_emit();
    job.clear_target();
    job.clear_optimization_level();
    // No pass runs, so the diagnostics that the input expects would not come.
    auto& flags = *job.mutable_flags();
    flags.erase(std::remove_if(flags.begin(), flags.end(),
                               [](const std::string& flag) {
                                 return absl::StartsWith(flag, "-verify-diagnostics") ||
                                        absl::StartsWith(flag, "--verify-diagnostics");
                               }),
                flags.end());

    internal::OnlyCheckPipeline probe;
    probe.set_has_input(!job.input().empty() || !job.input_name().empty());
    RunOptions options;
    options.probes.emplace_back().PackFrom(probe);
    MLIRD_ASSIGN_OR_RETURN(JobRun run, Run(job, call, options));
    TakeAnswer(run, response);
    run.result.clear_output();
    run.result.clear_files();
    if (!probe.has_input()) run.result.clear_stock_command();
    *response.mutable_result() = std::move(run.result);
    return absl::OkStatus();
  }

  // Has a child answer `request`.
  absl::Status Ask(const google::protobuf::Message& request, const std::string& toolchain,
                   const Call& call, google::protobuf::Message& response) {
    constexpr size_t kMaxRequestBytes = 4096;
    if (request.ByteSizeLong() > kMaxRequestBytes) {
      return absl::OutOfRangeError(
          absl::StrCat("a query has at most ", kMaxRequestBytes, " bytes"));
    }
    v1::Job job;
    job.set_toolchain(toolchain);
    RunOptions options;
    options.task.emplace().PackFrom(request);
    MLIRD_ASSIGN_OR_RETURN(const JobRun run, Run(job, call, options));
    if (TakeAnswer(run, response)) return absl::OkStatus();
    const std::string& why =
        run.result.has_crash() ? run.result.crash().message() : run.result.error_output();
    return absl::InternalError("the compiler gave no answer: " + ValidUtf8(OneLine(why, 500)));
  }

  Engine& engine_;
  const Gate& gate_;
};

const FeatureRegistration kRegistration(0, ServiceFeature<PipelineService>::Create);

}  // namespace
}  // namespace mlird

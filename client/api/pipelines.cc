#include "mlird/pipelines.h"

#include "client/api/caller_process.h"
#include "client/api/connection.h"
#include "lib/wire/fields.h"
#include "mlird/v1/pipeline_service.grpc.pb.h"

namespace mlird {

using v1::PipelineService;

absl::StatusOr<v1::CheckPipelineResponse> CheckPipeline(Client& client, v1::Job job) {
  v1::CheckPipelineRequest request;
  *request.mutable_job() = std::move(job);
  return client.connection().Unary<PipelineService>(&PipelineService::Stub::CheckPipeline, request);
}

absl::StatusOr<v1::ListPassesResponse> ListPasses(Client& client, const std::string& word,
                                                  const std::string& toolchain) {
  v1::ListPassesRequest request;
  request.set_word(ValidUtf8(word));
  request.set_toolchain(ToolchainField(toolchain));
  return client.connection().Unary<PipelineService>(&PipelineService::Stub::ListPasses, request);
}

absl::StatusOr<v1::ListDialectsResponse> ListDialects(Client& client, const std::string& name,
                                                      const std::string& toolchain) {
  v1::ListDialectsRequest request;
  request.set_name(ValidUtf8(name));
  request.set_toolchain(ToolchainField(toolchain));
  return client.connection().Unary<PipelineService>(&PipelineService::Stub::ListDialects, request);
}

}  // namespace mlird

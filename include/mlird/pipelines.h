// Checks pipelines, and asks what a compiler offers for them.

#ifndef MLIRD_PIPELINES_H_
#define MLIRD_PIPELINES_H_

#include <string>

#include "absl/status/statusor.h"
#include "mlird/client.h"
#include "mlird/v1/pipeline_service.pb.h"

namespace mlird {

// Checks `job.pipeline`, against the job's input if it has one, and runs no pass. A pipeline that
// is refused is an answer, with OUTCOME_FAILED.
absl::StatusOr<v1::CheckPipelineResponse> CheckPipeline(Client& client, v1::Job job);

// The passes and registered pipelines that have `word` in their name or summary.
absl::StatusOr<v1::ListPassesResponse> ListPasses(Client& client, const std::string& word = "",
                                                  const std::string& toolchain = "");

// All dialects or, given a `name`, that one with its ops.
absl::StatusOr<v1::ListDialectsResponse> ListDialects(Client& client, const std::string& name = "",
                                                      const std::string& toolchain = "");

}  // namespace mlird

#endif  // MLIRD_PIPELINES_H_

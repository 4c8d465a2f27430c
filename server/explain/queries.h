// Questions to a compiler, in which no pass runs. Thread-safe. Runs in the server.

#ifndef MLIRD_SERVER_EXPLAIN_QUERIES_H_
#define MLIRD_SERVER_EXPLAIN_QUERIES_H_

#include "mlird/v1/pipeline_service.pb.h"
#include "server/engine/engine.h"

namespace mlird {

absl::Status CheckPipeline(Engine& engine, const Call& call, v1::Job job,
                           v1::CheckPipelineResponse& response);

// Has a child of `toolchain` answer `request`, such as a ListPassesRequest.
absl::Status AskCompiler(Engine& engine, const Call& call, const std::string& toolchain,
                         const google::protobuf::Message& request,
                         google::protobuf::Message& response);

}  // namespace mlird

#endif  // MLIRD_SERVER_EXPLAIN_QUERIES_H_

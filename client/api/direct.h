#ifndef MLIRD_CLIENT_API_DIRECT_H_
#define MLIRD_CLIENT_API_DIRECT_H_

#include <optional>
#include <string>
#include <vector>

#include "mlird/client.h"
#include "mlird/client_options.h"
#include "mlird/v1/result.pb.h"

namespace mlird {

// Runs an open job on this process's own descriptors and folder, without gRPC, whose start alone
// takes as long as a small job. Returns nothing if the server is not this user's own.
absl::StatusOr<std::optional<v1::JobResult>> RunDirectly(const ClientOptions& options, v1::Job job);

// Client::Compile() for a process that has one job. To this user's own server, a sealed job goes
// without gRPC, which takes as long to start as a small job does to run.
absl::StatusOr<v1::JobResult> CompileOnce(Client& client, const v1::Job& job);

}  // namespace mlird

#endif  // MLIRD_CLIENT_API_DIRECT_H_

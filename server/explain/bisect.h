// Finds the pass after which a program computes something else, by running what each pass leaves.
// Thread-safe. Runs in the server.

#ifndef MLIRD_SERVER_EXPLAIN_BISECT_H_
#define MLIRD_SERVER_EXPLAIN_BISECT_H_

#include <functional>

#include "mlird/v1/bisect_service.pb.h"
#include "server/engine/engine.h"

namespace mlird {

// BisectService.Bisect. `send` gets each response.
absl::Status Bisect(Engine& engine, const Call& call, const v1::BisectRequest& request,
                    const std::function<void(const v1::BisectResponse&)>& send);

}  // namespace mlird

#endif  // MLIRD_SERVER_EXPLAIN_BISECT_H_

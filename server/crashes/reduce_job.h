#ifndef MLIRD_SERVER_CRASHES_REDUCE_JOB_H_
#define MLIRD_SERVER_CRASHES_REDUCE_JOB_H_

#include "mlird/v1/reduce_service.pb.h"
#include "server/crashes/store/crash_store.h"
#include "server/engine/engine.h"

namespace mlird {

// Runs the request's job and, if it fails as asked, reduces it. `send` gets what ReduceService
// streams. Thread-safe. Runs in the server.
absl::Status ReduceJob(Engine& engine, CrashStore& store, const Call& call,
                       const v1::ReduceRequest& request,
                       absl::FunctionRef<void(const v1::ReduceResponse&)> send);

}  // namespace mlird

#endif  // MLIRD_SERVER_CRASHES_REDUCE_JOB_H_

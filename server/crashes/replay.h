#ifndef MLIRD_SERVER_CRASHES_REPLAY_H_
#define MLIRD_SERVER_CRASHES_REPLAY_H_

#include "server/crashes/store/crash_store.h"
#include "server/engine/engine.h"

namespace mlird {

// Runs stored crashes again, to see which are fixed. Thread-safe. Runs in the server.
absl::Status ReplayCrashes(Engine& engine, CrashStore& store, const Call& call,
                           const v1::ReplayCrashesRequest& request,
                           v1::ReplayCrashesResponse& response);

}  // namespace mlird

#endif  // MLIRD_SERVER_CRASHES_REPLAY_H_

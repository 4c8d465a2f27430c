#ifndef MLIRD_SERVER_RPC_BACKEND_H_
#define MLIRD_SERVER_RPC_BACKEND_H_

#include "server/crashes/crash_keeper.h"
#include "server/engine/engine.h"
#include "server/engine/toolchain_manager.h"

namespace mlird {

// The server without its transports: all that a call can reach. Thread-safe.
struct Backend {
  Backend(const Settings& settings, Lifetime& lifetime);

  Engine engine;
  ToolchainManager toolchains{engine};
  CrashKeeper crashes{engine};
};

}  // namespace mlird

#endif  // MLIRD_SERVER_RPC_BACKEND_H_

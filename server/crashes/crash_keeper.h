#ifndef MLIRD_SERVER_CRASHES_CRASH_KEEPER_H_
#define MLIRD_SERVER_CRASHES_CRASH_KEEPER_H_

#include "server/crashes/idle_reducer.h"
#include "server/crashes/store/crash_store.h"

namespace mlird {

// Puts each job's crash into the store, and has it reduced later. Thread-safe. Runs in the server.
class CrashKeeper {
 public:
  explicit CrashKeeper(Engine& engine);

  // For a run that has been examined. Gives its crash an id.
  void Keep(const JobRunner& runner, JobRun& run);

  CrashStore& store() { return store_; }

 private:
  const bool is_off_;
  CrashStore store_;
  IdleReducer idle_reducer_;
};

// `crash` as the store takes it, for one that came under `limits` in that compiler.
v1::StoredCrash ToStored(v1::Crash crash, const Limits& limits, const std::string& toolchain,
                         const std::string& mlir_version);

// The name of the toolchain that the reproducer is for. A row that an earlier release wrote names
// that of the last job instead, so the reproducer's own program decides.
std::string ToolchainOf(const v1::StoredCrash& stored, const Toolchains& toolchains);

// The caller whose reproducer `stored` has. Stored work never has more rights than that.
Caller OwnerOf(const v1::StoredCrash& stored);

// Those under which `stored` came, as far as the server now allows.
Limits LimitsOfStored(const v1::StoredCrash& stored, Limits server_limits);

}  // namespace mlird

#endif  // MLIRD_SERVER_CRASHES_CRASH_KEEPER_H_

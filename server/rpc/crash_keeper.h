#ifndef MLIRD_SERVER_RPC_CRASH_KEEPER_H_
#define MLIRD_SERVER_RPC_CRASH_KEEPER_H_

#include "server/crashes/store/crash_store.h"
#include "server/engine/engine.h"
#include "server/rpc/idle_reducer.h"

namespace mlird {

// The feature that puts each job's crash into the store, and serves the store.
class CrashKeeper final : public Feature {
 public:
  static CrashKeeper& Of(Engine& engine);

  explicit CrashKeeper(Engine& engine);

  std::unique_ptr<grpc::Service> MakeService(const Gate& gate) override;
  void AfterJob(JobSlot& slot, const v1::Job& job, JobRun& run) override;

  CrashStore& store() { return store_; }

 private:
  Engine& engine_;
  CrashStore store_;
  IdleReducer idle_reducer_;
};

// `crash` as the store takes it, for one that came under `limits`.
v1::StoredCrash ToStored(v1::Crash crash, const Limits& limits);

// Those under which `stored` came, as far as the server now allows.
Limits LimitsOfStored(const v1::StoredCrash& stored, Limits server_limits);

}  // namespace mlird

#endif  // MLIRD_SERVER_RPC_CRASH_KEEPER_H_

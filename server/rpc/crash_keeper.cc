#include "server/rpc/crash_keeper.h"

#include "absl/strings/str_cat.h"
#include "lib/base/log.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/wire/fields.h"
#include "mlird/v1/crash_store_service.grpc.pb.h"
#include "server/crashes/reduce/reducer.h"
#include "server/crashes/report/triage.h"
#include "server/rpc/gate.h"

namespace mlird {
namespace {

CrashStore::Bounds BoundsOf(const Settings& settings) {
  const uint64_t bytes = std::min<uint64_t>(settings.crash_store_bytes, INT64_MAX);
  // So that one crash cannot push out all others.
  return {.bytes = static_cast<int64_t>(bytes), .reproducer_bytes = bytes / 8};
}

// One line on how a replay ended.
std::string Ending(const v1::JobResult& result) {
  if (result.has_crash()) return result.crash().message();
  for (const v1::Diagnostic& said : result.diagnostics()) {
    if (said.severity() == v1::SEVERITY_ERROR) return "error: " + said.message();
  }
  return result.outcome() == v1::OUTCOME_OK ? "it succeeds" : result.error_output();
}

class CrashStoreService final : public v1::CrashStoreService::Service {
 public:
  CrashStoreService(JobRunner& runner, CrashStore& store, const Gate& gate)
      : runner_(runner), store_(store), gate_(gate) {}

  grpc::Status ListCrashes(grpc::ServerContext* context, const v1::ListCrashesRequest* /*request*/,
                           v1::ListCrashesResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) -> absl::Status {
      MLIRD_ASSIGN_OR_RETURN(const auto crashes, store_.List(call.caller));
      response->mutable_crashes()->Add(crashes.begin(), crashes.end());
      return absl::OkStatus();
    });
  }

  grpc::Status GetCrash(grpc::ServerContext* context, const v1::GetCrashRequest* request,
                        v1::GetCrashResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) -> absl::Status {
      MLIRD_ASSIGN_OR_RETURN(*response->mutable_stored(), store_.Get(call.caller, request->id()));
      return absl::OkStatus();
    });
  }

  grpc::Status ReplayCrashes(grpc::ServerContext* context, const v1::ReplayCrashesRequest* request,
                             v1::ReplayCrashesResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) -> absl::Status {
      std::vector<std::string> ids(request->ids().begin(), request->ids().end());
      if (ids.empty()) {
        MLIRD_ASSIGN_OR_RETURN(const auto crashes, store_.List(call.caller));
        for (const v1::StoredCrash& stored : crashes) ids.push_back(stored.id());
      }
      for (const std::string& id : ids) {
        absl::StatusOr<v1::StoredCrash> stored = store_.Get(call.caller, id);
        if (absl::IsNotFound(stored.status()) && request->ids().empty()) continue;  // Just removed.
        MLIRD_RETURN_IF_ERROR(stored.status());
        v1::CrashReplay& replay = *response->add_replays();
        MLIRD_RETURN_IF_ERROR(Replay(*stored, request->toolchain(), call, replay));
        TrimForListing(*stored);
        *replay.mutable_stored() = *std::move(stored);
      }
      return absl::OkStatus();
    });
  }

  grpc::Status RemoveCrashes(grpc::ServerContext* context, const v1::RemoveCrashesRequest* request,
                             v1::RemoveCrashesResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) -> absl::Status {
      MLIRD_ASSIGN_OR_RETURN(const auto ids, store_.Remove(call.caller, {request->ids().begin(),
                                                                         request->ids().end()}));
      response->mutable_ids()->Add(ids.begin(), ids.end());
      return absl::OkStatus();
    });
  }

 private:
  // It goes past the features, so a replay is not counted as another sighting.
  absl::Status Replay(const v1::StoredCrash& stored, const std::string& toolchain, const Call& call,
                      v1::CrashReplay& replay) {
    replay.set_verdict(v1::REPLAY_VERDICT_UNKNOWN);
    if (toolchain.empty() && !runner_.toolchains().Find(stored.toolchain()).ok()) {
      replay.set_detail("its toolchain '" + stored.toolchain() + "' is gone; give --toolchain");
      return absl::OkStatus();
    }
    const absl::StatusOr<Case> failing =
        CaseOf(stored.crash(), toolchain.empty() ? stored.toolchain() : toolchain);
    if (stored.reproducer_bytes() == 0 || !failing.ok()) {
      replay.set_detail("it has no reproducer that can be run");
      return absl::OkStatus();
    }
    const v1::Job job = WithLimits(ToJob(*failing), LimitsOfStored(stored, runner_.limits()));
    MLIRD_ASSIGN_OR_RETURN(const std::unique_ptr<JobSlot> slot, runner_.Admit(job, call));
    MLIRD_ASSIGN_OR_RETURN(JobRun run, slot->Run(job));
    Describe(run);
    replay.set_outcome(run.result.outcome());
    if (Goal(stored.crash()).IsMetBy(run.result)) {
      replay.set_verdict(v1::REPLAY_VERDICT_STILL_FAILS);
      return absl::OkStatus();
    }
    constexpr size_t kMaxDetailBytes = 300;
    replay.set_detail(ValidUtf8(OneLine(Ending(run.result), kMaxDetailBytes)));
    // Another compiler may not even read the input.
    const bool is_refused_by_another = run.result.outcome() == v1::OUTCOME_FAILED &&
                                       slot->toolchain().name() != stored.toolchain();
    if (run.result.has_crash() || is_refused_by_another) {
      replay.set_verdict(v1::REPLAY_VERDICT_FAILS_DIFFERENTLY);
    } else if (stored.crash().reproducer().verified()) {
      replay.set_verdict(v1::REPLAY_VERDICT_FIXED);
    } else {
      replay.set_detail("it did not fail, but its reproducer was never seen to");
    }
    return absl::OkStatus();
  }

  JobRunner& runner_;
  CrashStore& store_;
  const Gate& gate_;
};

// After the feature that describes a crash and makes its reproducers.
const FeatureRegistration kRegistration(20, [](Engine& engine) -> std::unique_ptr<Feature> {
  return std::make_unique<CrashKeeper>(engine);
});

}  // namespace

v1::StoredCrash ToStored(v1::Crash crash, const Limits& limits) {
  v1::StoredCrash stored;
  *stored.mutable_crash() = std::move(crash);
  *stored.mutable_timeout() = ToProto(limits.timeout);
  stored.set_memory_limit_bytes(limits.memory_bytes);
  return stored;
}

Limits LimitsOfStored(const v1::StoredCrash& stored, Limits server_limits) {
  server_limits.timeout = std::min(server_limits.timeout, FromProto(stored.timeout()));
  server_limits.memory_bytes = std::min(server_limits.memory_bytes, stored.memory_limit_bytes());
  return server_limits;
}

CrashKeeper& CrashKeeper::Of(Engine& engine) {
  for (const std::unique_ptr<Feature>& feature : engine.features()) {
    if (auto* keeper = dynamic_cast<CrashKeeper*>(feature.get())) return *keeper;
  }
  std::abort();  // It is registered in this file.
}

CrashKeeper::CrashKeeper(Engine& engine)
    : engine_(engine),
      store_(engine.settings().state_folder, BoundsOf(engine.settings())),
      idle_reducer_(engine, store_) {}

std::unique_ptr<grpc::Service> CrashKeeper::MakeService(const Gate& gate) {
  return std::make_unique<CrashStoreService>(engine_.runner(), store_, gate);
}

void CrashKeeper::AfterJob(JobSlot& slot, const v1::Job& /*job*/, JobRun& run) {
  if (run.result.outcome() <= v1::OUTCOME_FAILED || run.result.crash().signature().empty()) return;
  if (engine_.settings().no_crash_store) return;
  // Lent, as its reproducers may be large.
  v1::StoredCrash seen = ToStored(std::move(*run.result.mutable_crash()), run.exit.limits);
  seen.set_toolchain(slot.toolchain().name());
  seen.set_mlir_version(run.mlir_version);
  const absl::Status status = store_.Record(slot.caller().name, seen, absl::Now());
  *run.result.mutable_crash() = std::move(*seen.mutable_crash());
  if (!status.ok()) {
    Log(absl::StrCat("job=", slot.id(), " was not stored: ", status.message()));
    return;
  }
  run.result.mutable_crash()->set_id(CrashStore::IdOf(run.result.crash().signature()));
  idle_reducer_.Notify();
}

}  // namespace mlird

#include "server/crashes/replay.h"

#include "absl/strings/str_cat.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/wire/fields.h"
#include "server/crashes/crash_keeper.h"
#include "server/crashes/reduce/reducer.h"
#include "server/crashes/report/triage.h"

namespace mlird {
namespace {

// One line on how a replay ended.
std::string Ending(const v1::JobResult& result) {
  if (result.has_crash()) return result.crash().message();
  for (const v1::Diagnostic& said : result.diagnostics()) {
    if (said.severity() == v1::SEVERITY_ERROR) return "error: " + said.message();
  }
  return result.outcome() == v1::OUTCOME_OK ? "it succeeds" : result.error_output();
}

absl::Status Replay(Engine& engine, const v1::StoredCrash& stored, const std::string& toolchain,
                    Call call, v1::CrashReplay& replay) {
  replay.set_verdict(v1::REPLAY_VERDICT_UNKNOWN);
  const std::string own = ToolchainOf(stored, engine.toolchains());
  if (toolchain.empty() && !engine.toolchains().Find(own).ok()) {
    replay.set_detail("its toolchain '" + own + "' is gone; give --toolchain");
    return absl::OkStatus();
  }
  const absl::StatusOr<Case> failing = CaseOf(stored.crash(), toolchain.empty() ? own : toolchain);
  if (stored.reproducer_bytes() == 0 || !failing.ok()) {
    replay.set_detail("it has no reproducer that can be run");
    return absl::OkStatus();
  }
  const v1::Job job = WithLimits(ToJob(*failing), LimitsOfStored(stored, engine.limits()));
  call.caller.is_owner = call.caller.is_owner && OwnerOf(stored).is_owner;
  absl::StatusOr<JobRun> ran = engine.Run(job, call, {.purpose = Purpose::kReplay});
  if (absl::IsPermissionDenied(ran.status())) {
    replay.set_detail(absl::StrCat("it runs with the rights of ", stored.callers(0), ": ",
                                   ran.status().message()));
    return absl::OkStatus();
  }
  MLIRD_ASSIGN_OR_RETURN(JobRun run, std::move(ran));
  if (HasOutsideCause(run.exit)) {
    replay.set_detail(run.result.crash().message());
    return absl::OkStatus();
  }
  FillInCrash(run);
  replay.set_outcome(run.result.outcome());
  if (Goal(stored.crash()).IsMetBy(run.result)) {
    replay.set_verdict(v1::REPLAY_VERDICT_STILL_FAILS);
    return absl::OkStatus();
  }
  constexpr size_t kMaxDetailBytes = 300;
  replay.set_detail(ValidUtf8(OneLine(Ending(run.result), kMaxDetailBytes)));
  // Another compiler may not even read the input.
  const bool is_refused_by_another =
      run.result.outcome() == v1::OUTCOME_FAILED && job.toolchain() != own;
  if (run.result.has_crash() || is_refused_by_another) {
    replay.set_verdict(v1::REPLAY_VERDICT_FAILS_DIFFERENTLY);
  } else if (stored.crash().reproducer().verified()) {
    replay.set_verdict(v1::REPLAY_VERDICT_FIXED);
  } else {
    replay.set_detail("it did not fail, but its reproducer was never seen to");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReplayCrashes(Engine& engine, CrashStore& store, const Call& call,
                           const v1::ReplayCrashesRequest& request,
                           v1::ReplayCrashesResponse& response) {
  std::vector<std::string> ids(request.ids().begin(), request.ids().end());
  if (ids.empty()) {
    MLIRD_ASSIGN_OR_RETURN(const auto crashes, store.List(call.caller));
    for (const v1::StoredCrash& stored : crashes) ids.push_back(stored.id());
  }
  for (const std::string& id : ids) {
    absl::StatusOr<v1::StoredCrash> stored = store.Get(call.caller, id);
    if (absl::IsNotFound(stored.status()) && request.ids().empty()) continue;  // Just removed.
    MLIRD_RETURN_IF_ERROR(stored.status());
    v1::CrashReplay& replay = *response.add_replays();
    MLIRD_RETURN_IF_ERROR(Replay(engine, *stored, request.toolchain(), call, replay));
    TrimForListing(*stored);
    *replay.mutable_stored() = *std::move(stored);
  }
  return absl::OkStatus();
}

}  // namespace mlird

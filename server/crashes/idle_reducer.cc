#include "server/crashes/idle_reducer.h"

#include "absl/strings/str_cat.h"
#include "lib/base/log.h"
#include "lib/base/status_macros.h"
#include "lib/wire/fields.h"
#include "server/crashes/crash_keeper.h"
#include "server/crashes/reduce/reducer.h"

namespace mlird {
namespace {

// Longer than the gaps between the jobs of a build or a test run.
constexpr absl::Duration kQuietTime = absl::Seconds(2);
constexpr absl::Duration kBudget = absl::Minutes(2);
// A user's own server may take nearly all of the machine's for a job, but not for what no one
// asked.
constexpr uint64_t kMaxMemoryBytes = 2 * kGiB;

}  // namespace

IdleReducer::~IdleReducer() {
  {
    const absl::MutexLock lock(&mutex_);
    ending_ = true;
    changed_.Signal();
  }
  thread_.join();
}

void IdleReducer::Notify() {
  const absl::MutexLock lock(&mutex_);
  if (!std::exchange(has_work_, true)) changed_.Signal();
}

bool IdleReducer::MustGiveWay() const {
  if (engine_.lifetime().IsStopping() || engine_.queue().IdleTime() < kQuietTime) {
    return true;
  }
  const absl::MutexLock lock(&mutex_);
  return ending_;
}

bool IdleReducer::AwaitTurn() {
  for (;;) {
    const bool may_run = !MustGiveWay();
    const absl::MutexLock lock(&mutex_);
    if (ending_) return false;
    if (may_run && std::exchange(has_work_, false)) return true;
    changed_.WaitWithTimeout(&mutex_, has_work_ ? kQuietTime / 4 : absl::InfiniteDuration());
  }
}

void IdleReducer::Work() {
  if (engine_.settings().no_idle_reduce || engine_.settings().no_crash_store) return;
  while (AwaitTurn()) {
    const absl::StatusOr<std::optional<v1::StoredCrash>> next = store_.NextToReduce();
    if (!next.ok() || !next->has_value()) continue;
    const v1::StoredCrash& stored = **next;
    const absl::Status status = ReduceStored(stored);
    if (!absl::IsCancelled(status)) {
      paused_.reset();
      Log(absl::StrCat("crash=", stored.id(),
                       status.ok() ? " was reduced" : " was not reduced: ", status.message()));
      // Or it would be next again, for ever.
      if (!store_.SetTried(stored.callers(0), stored.id()).ok()) continue;
    }
    Notify();
  }
}

absl::Status IdleReducer::ReduceStored(const v1::StoredCrash& stored) {
  const std::string& owner = stored.callers(0);
  const Settings& settings = engine_.settings();
  Limits own_limits = settings.limits;
  own_limits.timeout = std::min(own_limits.timeout, kBudget);
  own_limits.memory_bytes = std::min(own_limits.memory_bytes, kMaxMemoryBytes);
  const Limits limits = LimitsOfStored(stored, own_limits);
  const v1::CrashKind kind = stored.crash().kind();
  if ((kind == v1::CRASH_KIND_TIME_LIMIT && limits.timeout < FromProto(stored.timeout())) ||
      (kind == v1::CRASH_KIND_MEMORY_LIMIT && limits.memory_bytes < stored.memory_limit_bytes())) {
    return absl::OutOfRangeError("the limit that it ran into is too high for idle work");
  }
  if (!paused_ || paused_->id != stored.id() || paused_->owner != owner) {
    paused_ = {.id = stored.id(), .owner = owner, .best = stored.crash()};
  }
  const std::string toolchain = ToolchainOf(stored, engine_.toolchains());
  MLIRD_ASSIGN_OR_RETURN(Case failing, CaseOf(paused_->best, toolchain));

  const Call call = {.caller = OwnerOf(stored), .is_cancelled = [this] { return MustGiveWay(); }};
  const auto work = [&](JobRunner& runner, RunInFull) -> absl::StatusOr<JobRun> {
    MLIRD_RETURN_IF_ERROR(runner.Require(v1::CAPABILITY_REDUCE));
    const absl::Time start = absl::Now();
    absl::StatusOr<Reduced> reduced = Reduce(runner, {.failing = std::move(failing),

                                                      .goal = Goal(stored.crash()),
                                                      .limits = limits,
                                                      .server_limits = own_limits,
                                                      .start = start,
                                                      .deadline = start + kBudget - paused_->spent,
                                                      .on_progress = [&](const v1::Reduction& now) {
                                                        *paused_->best.mutable_reproducer() =
                                                            now.reproducer();
                                                      }});
    paused_->spent += absl::Now() - start;
    MLIRD_RETURN_IF_ERROR(reduced.status());
    if (!reduced->crash.reproducer().verified()) {
      return absl::FailedPreconditionError("it does not fail every time");
    }
    v1::StoredCrash offer =
        ToStored(std::move(reduced->crash), limits, toolchain, stored.mlir_version());
    offer.set_reduced(true);
    MLIRD_RETURN_IF_ERROR(store_.Improve(owner, offer));
    JobRun run;
    run.result.set_outcome(v1::OUTCOME_OK);
    return run;
  };
  return engine_.Run(ToJob(failing), call, {.purpose = Purpose::kIdleWork, .work = work}).status();
}

}  // namespace mlird

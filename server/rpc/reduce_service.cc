#include "lib/base/status_macros.h"
#include "lib/wire/fields.h"
#include "mlird/v1/reduce_service.grpc.pb.h"
#include "server/crashes/reduce/reducer.h"
#include "server/rpc/crash_keeper.h"
#include "server/rpc/gate.h"

namespace mlird {
namespace {

constexpr absl::Duration kDefaultBudget = absl::Minutes(5);
// Of the budget, for a job with no time-out. A hang uses it up a few times over.
constexpr int kTimeoutsInBudget = 10;

class ReduceService final : public v1::ReduceService::Service {
 public:
  using Writer = grpc::ServerWriter<v1::ReduceResponse>;

  ReduceService(Engine& engine, const Gate& gate) : engine_(engine), gate_(gate) {}

  grpc::Status Reduce(grpc::ServerContext* context, const v1::ReduceRequest* request,
                      Writer* writer) override {
    return gate_.Serve(context, [&](const Call& call) { return Serve(*request, call, *writer); });
  }

 private:
  absl::Status Serve(const v1::ReduceRequest& request, const Call& call, Writer& writer) {
    std::optional<Goal> goal;
    if (!request.error_pattern().empty()) {
      MLIRD_ASSIGN_OR_RETURN(goal, Goal::OfPattern(request.error_pattern()));
    }
    const Limits& server_limits = engine_.runner().limits();
    const absl::Duration asked =
        request.has_budget() ? FromProto(request.budget()) : kDefaultBudget;
    if (asked <= absl::ZeroDuration()) {
      return absl::InvalidArgumentError("the budget has to be above zero");
    }
    v1::Job job = request.job();
    job.set_no_cache(true);
    if (FromProto(job.timeout()) == absl::ZeroDuration()) {
      // A short budget is for the search, and must not make a hang of a job that takes its time.
      *job.mutable_timeout() = ToProto(
          std::min(server_limits.timeout, std::max(asked, kDefaultBudget) / kTimeoutsInBudget));
    }

    MLIRD_ASSIGN_OR_RETURN(const std::unique_ptr<JobSlot> slot, engine_.runner().Admit(job, call));
    const absl::Time start = absl::Now();
    MLIRD_ASSIGN_OR_RETURN(JobRun run, engine_.Run(*slot, job, {.needs = v1::CAPABILITY_REDUCE}));
    const v1::Crash& crash = run.result.crash();
    const bool is_crash = !goal && run.result.outcome() > v1::OUTCOME_FAILED;
    const bool is_stored = is_crash && !crash.id().empty();
    if (is_crash) goal.emplace(crash);

    v1::ReduceResponse response;
    *response.mutable_result() = WithoutBulk(run.result);
    if (!goal || !goal->IsMetBy(run.result)) {
      writer.Write(response);
      return absl::OkStatus();
    }
    const auto send = [&](const v1::Reduction& reduction) {
      *response.mutable_reduction() = reduction;
      writer.Write(response);  // If the caller is gone, the slot is cancelled.
      response.clear_result();
    };

    MLIRD_ASSIGN_OR_RETURN(Case failing, MakeCase(*slot, job, run));
    ReductionOrder order = {.failing = std::move(failing),
                            .goal = *goal,
                            .is_unsteady = is_crash && !crash.reproducer().verified(),
                            .limits = run.exit.limits,
                            .server_limits = server_limits,
                            .start = start,
                            .deadline = start + std::min(asked, server_limits.timeout),
                            .on_progress = send};
    if (is_crash && crash.reproducer().verified()) {
      MLIRD_ASSIGN_OR_RETURN(order.head_start, CaseOf(crash, slot->toolchain().name()));
    }
    MLIRD_ASSIGN_OR_RETURN(Reduced reduced, mlird::Reduce(*slot, order));
    if (is_stored && reduced.crash.reproducer().verified()) {
      v1::StoredCrash offer = ToStored(std::move(reduced.crash), order.limits);
      offer.set_reduced(reduced.reduction.state() == v1::REDUCTION_STATE_FINISHED);
      // The caller gets its answer whatever the state of the store.
      CrashKeeper::Of(engine_).store().Improve(call.caller.name, offer).IgnoreError();
    }
    send(reduced.reduction);
    return absl::OkStatus();
  }

  static v1::JobResult WithoutBulk(v1::JobResult result) {
    result.clear_output();
    result.clear_files();
    if (result.has_crash()) {
      result.mutable_crash()->clear_reproducer();
      result.mutable_crash()->clear_whole_reproducer();
    }
    return result;
  }

  Engine& engine_;
  const Gate& gate_;
};

const FeatureRegistration kRegistration(21, ServiceFeature<ReduceService>::Create);

}  // namespace
}  // namespace mlird

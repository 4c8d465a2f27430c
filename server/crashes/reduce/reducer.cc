#include "server/crashes/reduce/reducer.h"

#include "lib/base/status_macros.h"
#include "lib/wire/fields.h"
#include "server/crashes/reduce/steps.h"

namespace mlird {
namespace {

// How often a search goes on, more carefully, after its result has failed to be confirmed.
constexpr int kMaxSetbacks = 3;
constexpr absl::Duration kHeartbeat = absl::Milliseconds(250);
// A large best is repeated less often.
constexpr double kHeartbeatBytesPerSecond = 256 * kKiB;

v1::CaseSize SizeOf(const Search::Point& point) {
  v1::CaseSize size;
  size.set_bytes(point.failing.input.size());
  size.set_ops(point.ops);
  size.set_passes(CountPasses(point.failing.pipeline));
  return size;
}

class Reducer {
 public:
  Reducer(JobRunner& runner, const ReductionOrder& order)
      : runner_(runner), order_(order), judge_(runner, order.goal, order.limits) {}

  absl::StatusOr<Reduced> Run() {
    MLIRD_RETURN_IF_ERROR(Begin());
    bool finished = false;
    bool confirmed = false;
    for (int setbacks = 0;; ++setbacks) {
      finished = ShrinkAll();
      MLIRD_RETURN_IF_ERROR(search_->status());
      KeepMargin();
      MLIRD_ASSIGN_OR_RETURN(confirmed, judge_.Confirm(search_->best()));
      if (confirmed) break;
      while (!confirmed && search_->Retreat()) {
        // Each confirmation of a hang takes its whole time-out.
        while (search_->IsOver() && search_->Retreat()) continue;
        MLIRD_ASSIGN_OR_RETURN(confirmed, judge_.Confirm(search_->best()));
      }
      if (!confirmed || setbacks == kMaxSetbacks || search_->IsOver()) break;
      judge_.BeMoreCareful();
    }

    Reduced reduced = {
        .reduction = Summary(
            confirmed, confirmed ? "reduced" : "not reduced, since it does not fail every time"),
        .crash = judge_.last_failure().crash()};
    reduced.reduction.set_state(finished ? v1::REDUCTION_STATE_FINISHED
                                         : v1::REDUCTION_STATE_OUT_OF_TIME);
    *reduced.crash.mutable_reproducer() = reduced.reduction.reproducer();
    return reduced;
  }

 private:
  absl::Status Begin() {
    Search::Point start = {order_.failing, CountOps(runner_, order_.server_limits, order_.failing)};
    original_ = SizeOf(start);
    if (order_.is_unsteady) MLIRD_RETURN_IF_ERROR(judge_.AllowForWildness(order_.failing));
    bool fails = false;
    if (order_.head_start) {
      MLIRD_ASSIGN_OR_RETURN(fails, judge_.Calibrate(*order_.head_start));
    }
    if (fails) {
      start = {*order_.head_start};
    } else {
      MLIRD_ASSIGN_OR_RETURN(fails, judge_.Calibrate(order_.failing));
    }
    if (!fails) {
      return absl::FailedPreconditionError(
          "the failure does not come back when the job is run again, sealed, so it cannot be "
          "reduced; if it is a race, try --mlir-disable-threading, and if the job reads files that "
          "it does not name, send them with --send");
    }
    const auto on_trial = [this](bool gained) {
      if (gained || absl::Now() >= next_heartbeat_) Report();
    };
    search_.emplace(
        Search::Terms{.meets = std::bind_front(&Judge::Try, &judge_),
                      .deadline = order_.deadline,
                      .on_trial = on_trial,
                      .is_stack_overflow = judge_.goal().kind() == v1::CRASH_KIND_STACK_OVERFLOW},
        std::move(start));
    Report();
    return absl::OkStatus();
  }

  // Until a round gains nothing, since each step can make room for the others. False if the time
  // ran out first.
  bool ShrinkAll() {
    Search& search = *search_;
    for (std::optional<uint64_t> gains; gains != search.gains() && !search.IsOver();) {
      gains = search.gains();
      ShrinkToOnePart(search);
      ShrinkCommand(search);
      const bool is_module = ShrinkModule(runner_, order_.server_limits, search);
      ShrinkAliases(search);
      if (!is_module) ShrinkText(search);
      ApplyFirstPasses(judge_, search);
    }
    return !search.IsOver();
  }

  void KeepMargin() {
    if (!search_->NeedsMargin()) return;
    const size_t least_bytes = search_->best().input.size() * 3 / 2;
    while (search_->best().input.size() < least_bytes && search_->Retreat()) continue;
  }

  v1::Reduction Summary(bool verified, const char* description) const {
    v1::Reduction reduction;
    *reduction.mutable_reproducer() = ToReproducer(search_->best());
    if (verified && judge_.goal().is_wide()) {
      verified = false;
      description = "reduced; it dies in the same stage and pass, at another place from run to run";
    }
    reduction.mutable_reproducer()->set_verified(verified);
    reduction.mutable_reproducer()->set_description(description);
    *reduction.mutable_original() = original_;
    *reduction.mutable_reduced() = SizeOf(search_->point());
    reduction.set_trials(judge_.trials());
    *reduction.mutable_elapsed() = ToProto(absl::Now() - order_.start);
    return reduction;
  }

  void Report() {
    v1::Reduction reduction =
        Summary(judge_.TrialsAreProof(),
                judge_.TrialsAreProof() ? "partly reduced"
                                        : "partly reduced, and tried only under tighter limits");
    reduction.set_state(v1::REDUCTION_STATE_UNFINISHED);
    order_.on_progress(reduction);
    next_heartbeat_ = absl::Now() + kHeartbeat +
                      absl::Seconds(reduction.ByteSizeLong() / kHeartbeatBytesPerSecond);
  }

  JobRunner& runner_;
  const ReductionOrder& order_;
  Judge judge_;
  std::optional<Search> search_;
  v1::CaseSize original_;
  absl::Time next_heartbeat_;
};

}  // namespace

absl::StatusOr<Reduced> Reduce(JobRunner& runner, const ReductionOrder& order) {
  return Reducer(runner, order).Run();
}

absl::StatusOr<Case> CaseOf(const v1::Crash& crash, const std::string& toolchain) {
  MLIRD_ASSIGN_OR_RETURN(Case failing, FromReproducer(crash.reproducer()));
  failing.keeps_output = crash.kind() == v1::CRASH_KIND_OUTPUT_LIMIT;
  failing.settings.set_toolchain(toolchain);
  return failing;
}

}  // namespace mlird

// Shrinks a failing case for as long as it fails in the same way. The search runs in the server, on
// the calling thread; each edit of the IR and each trial is a sealed child.

#ifndef MLIRD_SERVER_CRASHES_REDUCE_REDUCER_H_
#define MLIRD_SERVER_CRASHES_REDUCE_REDUCER_H_

#include <functional>
#include <optional>

#include "mlird/v1/reduce_service.pb.h"
#include "server/crashes/reduce/judge.h"

namespace mlird {

struct ReductionOrder {
  Case failing;
  // Something that fails in the same way and is a better start, such as the failing pass alone.
  std::optional<Case> head_start;
  Goal goal;
  // A replay of the crash has failed to give its signature.
  bool is_unsteady = false;
  // Those under which the failure was seen.
  Limits limits;
  Limits server_limits;
  // The search stops at `deadline`. Confirming its result takes at least one more run.
  absl::Time start;
  absl::Time deadline;
  // Gets each new best, and a few times a second the same again with newer counts.
  std::function<void(const v1::Reduction&)> on_progress;
};

struct Reduced {
  v1::Reduction reduction;
  // The report of the reduced case, with its reproducer. It has no signature for a diagnostic.
  v1::Crash crash;
};

// FailedPrecondition if the case does not meet the goal to begin with.
absl::StatusOr<Reduced> Reduce(JobRunner& runner, const ReductionOrder& order);

// The case of the crash's reproducer, to be run by `toolchain`.
absl::StatusOr<Case> CaseOf(const v1::Crash& crash, const std::string& toolchain);

}  // namespace mlird

#endif  // MLIRD_SERVER_CRASHES_REDUCE_REDUCER_H_

#ifndef MLIRD_SERVER_CRASHES_REDUCE_JUDGE_H_
#define MLIRD_SERVER_CRASHES_REDUCE_JUDGE_H_

#include <memory>
#include <string>

#include "server/crashes/report/case.h"

namespace re2 {
class RE2;
}  // namespace re2

namespace mlird {

// The failure that a reduction has to keep.
class Goal {
 public:
  // A crash, hang or blow-up with the signature of `crash`.
  explicit Goal(const v1::Crash& crash);
  // A diagnostic in which the RE2 expression `pattern` finds a match.
  static absl::StatusOr<Goal> OfPattern(const std::string& pattern);

  // Any crash in `result` has to be described.
  bool IsMetBy(const v1::JobResult& result) const;

  // Whether `result` is a death in the same stage and pass, whatever its signature.
  bool IsNear(const v1::JobResult& result) const;
  // From now on that is enough.
  void Widen() { is_wide_ = true; }
  bool is_wide() const { return is_wide_; }

  // Unspecified for a diagnostic.
  v1::CrashKind kind() const { return kind_; }

 private:
  Goal() = default;

  std::string signature_;
  v1::CrashKind kind_ = v1::CRASH_KIND_UNSPECIFIED;
  v1::Stage stage_ = v1::STAGE_UNSPECIFIED;
  std::string pass_;
  bool is_wide_ = false;
  std::shared_ptr<const re2::RE2> pattern_;
};

// Says whether cases meet a goal, by running them. A quick trial guides the search: it gives a hang
// a fraction of its time-out, and a blow-up a fraction of its memory. So it can be wrong, and only
// Confirm() is proof. Not thread-safe. Runs in the server.
class Judge {
 public:
  // `limits` are those under which the failure was seen.
  Judge(JobRunner& runner, Goal goal, const Limits& limits)
      : runner_(runner), goal_(std::move(goal)), limits_(limits) {}

  // A wild pointer kills the compiler at another place each time. If `failing` does that, the goal
  // is widened.
  absl::Status AllowForWildness(const Case& failing);

  // Finds limits for quick trials under which `failing` meets the goal. False if there are none.
  absl::StatusOr<bool> Calibrate(const Case& failing);

  absl::StatusOr<bool> Try(const Case& candidate);

  // Runs the very file that a user gets, with the full limits and another address layout.
  absl::StatusOr<bool> Confirm(Case candidate);

  // Makes quick trials more like Confirm(), after they have been wrong.
  void BeMoreCareful();

  // Runs something that is not a candidate, such as the first passes of one, with a trial's limits.
  absl::StatusOr<JobRun> RunHelper(const Case& helper);

  bool TrialsAreProof() const;
  const Goal& goal() const { return goal_; }
  const Limits& limits() const { return limits_; }
  uint64_t trials() const { return trials_; }
  // Of the last case that met the goal.
  const v1::JobResult& last_failure() const { return last_failure_; }

 private:
  absl::StatusOr<bool> Meets(const Case& candidate, const Limits& limits, bool fresh);
  bool Loosen();

  JobRunner& runner_;
  Goal goal_;
  const Limits limits_;
  Limits quick_ = limits_;
  bool careful_ = false;
  uint64_t trials_ = 0;
  v1::JobResult last_failure_;
};

// `job` with the time-out and the memory limit of `limits`.
v1::Job WithLimits(v1::Job job, const Limits& limits);

}  // namespace mlird

#endif  // MLIRD_SERVER_CRASHES_REDUCE_JUDGE_H_

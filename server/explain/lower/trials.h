// Runs passes on a job's module, each trial in a sealed child, and remembers what came of them. The
// modules form a tree with the input at its root. A trial starts from the bytecode of the nearest
// module that earlier trials have branched from, and no pass is tried twice on one module.
// Not thread-safe. Runs in the server.

#ifndef MLIRD_SERVER_EXPLAIN_LOWER_TRIALS_H_
#define MLIRD_SERVER_EXPLAIN_LOWER_TRIALS_H_

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lib/job/census.h"
#include "mlird/v1/pipeline_service.pb.h"
#include "server/scheduler/runner.h"

namespace mlird {

using internal::TrialFailure;
using internal::TrialStep;

// The module after some passes, each of which has changed it.
struct State {
  // What came of running passes on it.
  struct Link {
    // The same state if they changed nothing, and null if they failed.
    State* to = nullptr;
    // As in StepOutcome.
    std::string spelled;
    TrialFailure failure;
    bool has_died = false;
  };

  // The states after `start`, which this one came from, up to and with this one.
  std::vector<State*> PathFrom(const State* start);

  State* parent = nullptr;
  // What made it of its parent, as in StepOutcome.
  std::string passes;
  std::string spelled;
  Census census;

  std::map<std::string, Link> links;
  std::optional<internal::Translation> translation;
  // Empty if it is not kept.
  std::string module;
};

// What came of a list of steps.
struct Walk {
  // One for each step that ran.
  struct Leg {
    bool has_changed() const { return link->to != nullptr && link->to != before; }

    size_t step;
    State* before;
    const State::Link* link;
  };

  std::vector<Leg> legs;
  // After the last step that succeeded.
  State* end = nullptr;
  // The last leg failed, and the steps after it did not run.
  bool has_failed = false;
};

TrialStep Always(std::string passes);

class Trials {
 public:
  // `job` has a pipeline, not a command, and that pipeline is not run. `on_trial` is called after
  // each child.
  Trials(JobRunner& runner, v1::Job job, absl::Duration budget, std::function<void()> on_trial);

  // Reads the input, and tries `steps` in the same child. Null if the input is not valid, which
  // last_result() then explains. Call it once, first.
  State* Start(std::span<const TrialStep> steps);

  Walk Follow(State& from, std::span<const TrialStep> steps);

  // For a pass that is only a guess, and so gets less time. Null if it fails or changes nothing.
  State* Guess(State& from, const std::string& passes);

  bool Translates(State& state);

  // Whether the input translates after `pipeline`, when the driver runs that as a whole. This takes
  // what time it needs.
  bool Confirm(const std::string& pipeline);

  // What `mlird check` and `mlird passes` answer.
  v1::CheckPipelineResponse Check(const std::string& pipeline);
  const v1::ListPassesResponse& passes();

  // From then on no child is started for a step, and every new one counts as failed.
  bool IsOver() const { return !status_.ok() || is_out_of_time_; }
  bool is_out_of_time() const { return is_out_of_time_; }
  const absl::Status& status() const { return status_; }
  uint64_t count() const { return count_; }
  absl::Duration elapsed() const { return absl::Now() - start_; }
  const v1::JobResult& last_result() const { return last_result_; }

 private:
  // Adds what it learns to the tree. False if it learned nothing.
  bool RunFrom(State& from, std::span<const TrialStep> steps, absl::Duration patience);
  void Record(State& from, std::span<const TrialStep> steps, const JobRun& run);
  // On the bytes of `module`. Nothing if the child could not be run.
  std::optional<JobRun> Run(std::string& module, const RunOptions& options, absl::Duration timeout);

  JobRunner& runner_;
  // Without its input, which is the root's module.
  v1::Job job_;
  // If set, it stands for that module.
  std::unique_ptr<v1::Blob> input_blob_;
  absl::Duration job_limit_;
  const absl::Time start_ = absl::Now();
  absl::Duration budget_;
  const std::function<void()> on_trial_;

  // The root comes first.
  std::deque<State> states_;
  size_t kept_bytes_ = 0;
  bool keeps_modules_ = true;
  absl::Duration longest_success_;
  std::optional<v1::ListPassesResponse> passes_;

  uint64_t count_ = 0;
  v1::JobResult last_result_;
  bool is_out_of_time_ = false;
  absl::Status status_;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_EXPLAIN_LOWER_TRIALS_H_

#ifndef MLIRD_SERVER_EXPLAIN_BISECT_LAB_H_
#define MLIRD_SERVER_EXPLAIN_BISECT_LAB_H_

#include <functional>

#include "server/explain/bisect/behavior.h"
#include "server/explain/lower/rules.h"
#include "server/explain/run.h"

namespace mlird {

// What a program's new memory holds. It is not zero, which would hide a lost store of zeros.
inline constexpr uint8_t kFill = 0x5B;
// For a second run, to show that the result does not rest on that.
inline constexpr uint8_t kOtherFill = 0xC4;

struct Observation {
  bool ends_well() const { return run().result().outcome() == v1::OUTCOME_OK; }
  const v1::RunResponse& run() const { return execution.response; }

  Program program;
  Execution execution;
};

// Runs the modules of one bisection, however far they are lowered, and compares them with the
// reference. After an error it runs nothing more. Not thread-safe. Runs in the server.
class Lab {
 public:
  // `first` is the job's own compile, which took `compile_time`.
  Lab(JobRunner& runner, const Program& first, absl::Duration compile_time, v1::ProgramCall call,
      Tolerance tolerance);

  // The job with another input or pipeline. It has time for a few compiles like the first.
  v1::Job JobFor(const std::string& input, const std::string& pipeline) const;

  // The passes of `job`, and then those that take its module to LLVM IR. Empty if there are none.
  std::string Lower(const v1::Job& job);

  // kPlain is for passes that are not under suspicion: where it can, it keeps them from folding.
  // kChecked is that with ProgramOptions.checks_memory.
  enum class Build { kAsItIs, kPlain, kChecked };

  // These return nothing if no program comes of it. The first lowers `module` plainly.
  std::optional<Observation> Observe(const std::string& module);
  std::optional<Observation> Observe(v1::Job job, Build build);
  std::optional<Observation> Observe(Program program, uint8_t fill = kFill);

  // The bytecode that `job` leaves, in the run's output. Nothing if it fails.
  std::optional<JobRun> Apply(v1::Job job, const RunOptions& options = {});

  // From then on, a program that takes much longer counts as hung.
  void SetReference(Observation reference);
  const Observation& reference() const { return reference_; }
  std::optional<Difference> Differs(const Observation& observation) const {
    return Compare(reference_.run(), observation.run(), tolerance_);
  }

  // For another program, whose entry has no arguments.
  void SetEntry(const std::string& name);

  JobRunner& runner() { return runner_; }
  const v1::ProgramCall& call() const { return call_; }
  const internal::Entry& entry() const { return options_.entry(); }
  const Tolerance& tolerance() const { return tolerance_; }
  uint64_t runs() const { return runs_; }
  const absl::Status& status() const { return status_; }

  // What a lowering follows.
  LoweringRules rules = UpstreamRules();
  // The time that a program gets.
  absl::Duration patience;

 private:
  // A module that is too large or has lost its entry is no program. Any other error is kept.
  template <typename T>
  std::optional<T> Keep(absl::StatusOr<T> value);

  JobRunner& runner_;
  // Without its input.
  v1::Job job_;
  absl::Duration time_limit_;
  v1::ProgramCall call_;
  internal::ProgramOptions options_;
  const Tolerance tolerance_;
  Observation reference_;
  uint64_t runs_ = 0;
  absl::Status status_;
};

}  // namespace mlird

#endif  // MLIRD_SERVER_EXPLAIN_BISECT_LAB_H_

// Finds a pipeline after which a job's module translates to LLVM IR. The search runs in the server,
// on the calling thread, and each of its trials is a sealed child. Thread-safe.

#ifndef MLIRD_SERVER_EXPLAIN_LOWER_H_
#define MLIRD_SERVER_EXPLAIN_LOWER_H_

#include <functional>
#include <map>

#include "mlird/internal/lower.pb.h"
#include "mlird/v1/lower_service.pb.h"
#include "server/engine/engine.h"

namespace mlird {

struct LowerOptions {
  // What may be done to the job's own pipeline.
  enum class Freedom {
    // Passes are added at its end.
    kAppend,
    // Failing that, passes and options are added within it.
    kAdd,
    // Whatever takes the fewest edits.
    kRepair,
  };

  Freedom freedom = Freedom::kAdd;
  // The job's time limit is the most.
  absl::Duration budget = absl::InfiniteDuration();
  // Whether to run the pipeline that was found once more, as a whole. A caller that is about to run
  // it need not.
  bool confirms = false;
  // Whether a job with no pipeline counts as one with an empty pipeline, and so gets edits.
  bool mends_empty = false;
  // Null: UpstreamRules().
  const internal::LoweringRules* rules = nullptr;
  // Called after each trial, with `trials` and `elapsed`.
  std::function<void(const v1::LowerResponse&)> on_trial = [](const v1::LowerResponse&) {};
};

struct Lowering {
  // Without `result` and `report`. To run `furthest_pipeline` shows what stands in the way.
  v1::LowerResponse response;
  // Whether the input is valid, and the compiler takes the job's pipeline.
  bool has_begun = false;
  // For each op that stood in the module on the way, the pass that removed the last of them.
  std::map<std::string, v1::RemovingPass> removers;
  // The same for those of them that worked on tensors.
  std::map<std::string, v1::RemovingPass> tensor_removers;
};

// For one in mlir-opt's form. An empty builtin.module() would get a warning.
void SetPipeline(const std::string& pipeline, v1::Job& job);

// `job` has no command. Its pipeline may be empty. Finding none is an answer.
absl::StatusOr<Lowering> FindLowering(JobRunner& runner, const v1::Job& job,
                                      const LowerOptions& options = {});

// Runs a job that has `lower` set, with the passes that its pipeline lacks.
absl::StatusOr<JobRun> RunLowered(JobRunner& runner, const v1::Job& job, RunInFull run_in_full);

// LowerService.Lower. `send` gets each response.
absl::Status Lower(Engine& engine, const Call& call, const v1::LowerRequest& request,
                   const std::function<void(const v1::LowerResponse&)>& send);

}  // namespace mlird

#endif  // MLIRD_SERVER_EXPLAIN_LOWER_H_

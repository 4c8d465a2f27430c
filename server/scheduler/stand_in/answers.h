// What the stand-in answers, a function for each probe or task. Each reports what that would.

#ifndef MLIRD_SERVER_SCHEDULER_STAND_IN_ANSWERS_H_
#define MLIRD_SERVER_SCHEDULER_STAND_IN_ANSWERS_H_

#include "mlird/internal/edit.pb.h"
#include "mlird/internal/pipeline.pb.h"
#include "mlird/internal/replay.pb.h"
#include "mlird/v1/trace_service.pb.h"
#include "server/scheduler/stand_in/steps.h"

namespace mlird {

struct Question {
  void Report(const google::protobuf::Message& message) const;

  BareTool& tool;
  const v1::Job& job;
  BareTool::OnExtension on_extension;
};

absl::StatusOr<JobRun> Answer(const Question& asked, const v1::TraceOptions& options);
absl::StatusOr<JobRun> Answer(const Question& asked, const v1::ExportPoint& point);
absl::StatusOr<JobRun> Answer(const Question& asked, const internal::ReplayRequest& request);
absl::StatusOr<JobRun> Answer(const Question& asked, const internal::EditTask& task);
absl::StatusOr<JobRun> Answer(const Question& asked, const internal::OnlyCheckPipeline& check);
absl::StatusOr<JobRun> Answer(const Question& asked, const v1::ListPassesRequest& request);
absl::StatusOr<JobRun> Answer(const Question& asked, const v1::ListDialectsRequest& request);

// The steps of a job up to its dump number `dumps`, from two more runs in the generic form.
absl::StatusOr<std::vector<FoundStep>> SurveySteps(const Question& asked, size_t dumps,
                                                   bool locations);

// Puts the passes that `heard` ends in, or that failed, into the flight record of `run`. Each
// step's position is the index of the dump before it.
void RecordPasses(const Heard& heard, JobRun& run);

// The same for `run`, which came of `job` and died, by running that once more.
absl::Status LocateCrash(BareTool& tool, v1::Job job, absl::Duration run_time, JobRun& run);

// `job` with its pipeline in the stock tool's form, where that is a list of passes.
absl::StatusOr<std::optional<v1::Job>> WithNestedPipeline(BareTool& tool, const v1::Job& job);

// If `result` is a failure and the job's pipeline has names that do not exist, it gets that for its
// diagnostics. Returns the corrected pipeline, if there is one.
absl::StatusOr<std::string> ExplainWrongNames(BareTool& tool, const v1::Job& job,
                                              v1::JobResult& result);

}  // namespace mlird

#endif  // MLIRD_SERVER_SCHEDULER_STAND_IN_ANSWERS_H_

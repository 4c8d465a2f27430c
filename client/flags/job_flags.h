#ifndef MLIRD_CLIENT_FLAGS_JOB_FLAGS_H_
#define MLIRD_CLIENT_FLAGS_JOB_FLAGS_H_

#include <optional>
#include <string>
#include <vector>

#include "client/flags/command.h"
#include "client/flags/job_settings.h"

namespace mlird {

// The part of a command line that says what the job is: `FILE -p PIPELINE`, or a stock command
// after `--`, and its limits.
class JobFlags {
 public:
  void AddTo(Flags& flags);
  // For a command that has flags of its own for the pipeline and the toolchain.
  void AddFileAndLimitsTo(Flags& flags);
  void SetPipeline(const std::string& argument) { pipeline_ = argument; }

  // Reads the job's files, and standard input if the job uses it. A stock command is open where
  // the server allows that, unless `always_sealed` and the program can run sealed.
  absl::StatusOr<v1::Job> MakeJob(const Invocation& invocation, bool always_sealed = false) const;

  // The same without CompleteJob(), for a command that goes on to SendUntilComplete().
  absl::StatusOr<v1::Job> ReadJob(const Invocation& invocation, bool always_sealed) const;

  // The FILE of `-p @FILE`, or empty.
  std::string PipelineFile() const {
    return pipeline_ && pipeline_->starts_with('@') ? pipeline_->substr(1) : "";
  }

 private:
  void AddFileTo(Flags& flags);
  absl::StatusOr<v1::Job> FromPipeline(const Invocation& invocation) const;
  absl::StatusOr<v1::Job> FromCommand(const Invocation& invocation, bool always_sealed) const;

  std::string file_;
  std::optional<std::string> pipeline_;
  JobSettings settings_;
};

// Gives a job from ReadJob() what only its compiler knows it to need: standard input, and files
// from the folders that it names. For those, it is run once ahead.
absl::Status CompleteJob(v1::Job& job, const Invocation& invocation);

// The text of a -p argument, which is that of the file for "@FILE".
absl::StatusOr<std::string> ReadPipelineArgument(const std::string& argument,
                                                 const Invocation& invocation);

// Writes the files that a sealed job returned, and warns of those that the user did not name.
absl::Status KeepReturnedFiles(const v1::Job& job, const v1::JobResult& result,
                               const Invocation& invocation);

}  // namespace mlird

#endif  // MLIRD_CLIENT_FLAGS_JOB_FLAGS_H_

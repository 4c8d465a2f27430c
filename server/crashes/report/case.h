// A failing job in one plain form, whichever way it was written. Runs in the server.

#ifndef MLIRD_SERVER_CRASHES_REPORT_CASE_H_
#define MLIRD_SERVER_CRASHES_REPORT_CASE_H_

#include <optional>
#include <string>
#include <vector>

#include "lib/job/command_line.h"
#include "mlird/v1/crash.pb.h"
#include "server/scheduler/runner.h"

namespace mlird {

// It holds all that it reads but blobs, and so can be run sealed, again and again.
struct Case {
  Tool tool = Tool::kOpt;
  // What a reproducer's command starts with. Empty: the tool's own name.
  std::string program;
  // One word each, as "--flag" or "--flag=value". They name no input, output or pipeline.
  std::vector<std::string> flags;
  // The value of --pass-pipeline, or empty for none.
  std::string pipeline;
  // The flags, such as --cse, from which MakeCase() spelled out the pipeline. They are not run.
  std::vector<std::string> pass_flags;
  // Text or bytecode.
  std::string input;
  // In place of `input`. See weights.h.
  std::optional<v1::Blob> input_blob;
  // What locations call the input. "-" is standard input.
  std::string input_name = "input.mlir";
  // The other files that the flags and the pipeline name.
  std::vector<v1::File> files;
  // Only its limits, toolchain, working directory, environment and back end count.
  v1::Job settings;
  // Whether a run returns what the tool prints. A printer that hangs may print without end.
  bool keeps_output = false;
  // What the input and the pipeline are, where they are not the job's own.
  std::string origin;
};

// The case of any job that has run: sealed or open, in either form, from a drop-in too. An open
// job's files are read now. Passes that were given as flags, such as --cse, become the pipeline,
// which takes a short run in `runner`.
absl::StatusOr<Case> MakeCase(JobRunner& runner, const v1::Job& job, const JobRun& run);

// The program that `job` runs on. Empty for mlird's own.
std::string ProgramOf(JobRunner& runner, const v1::Job& job);

// A sealed command job, which no cache answers.
v1::Job ToJob(const Case& failing);

// The same as a job with a pipeline, for mlir-opt.
v1::Job ToPipelineJob(Case failing);

// Neither verified nor described. Text gets its RUN line and, if there is a pipeline, the resource
// that `mlir-opt --run-reproducer` reads. Bytecode stays as it is.
v1::Reproducer ToReproducer(const Case& failing);

// Which word of the command is the compiler. "env" and the job's variables may come before it.
int ProgramIndex(const v1::Reproducer& reproducer);

// Takes off what ToReproducer() added. The case has the server's limits.
absl::StatusOr<Case> FromReproducer(const v1::Reproducer& reproducer);

// Whether `input` is bytecode or some other form that cannot hold a comment.
bool IsBinary(absl::string_view input);

bool HasFlag(const Case& failing, absl::string_view name);

}  // namespace mlird

#endif  // MLIRD_SERVER_CRASHES_REPORT_CASE_H_

// Every job is a stock command line, so that it also works without mlird.

#ifndef MLIRD_LIB_JOB_COMMAND_H_
#define MLIRD_LIB_JOB_COMMAND_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "lib/job/command_line.h"
#include "mlird/v1/job.pb.h"

namespace mlird {

enum class Tool { kOpt, kTranslate, kRunner };

// "mlir-opt", "mlir-translate" or "mlir-runner".
const char* ToolName(Tool tool);

// The tool that a command line's first word stands for, such as "/usr/bin/mlir-opt-22".
std::optional<Tool> ToolOfProgram(absl::string_view program);

// Whether `program` is an mlir-runner of any release.
bool IsRunner(absl::string_view program);

// The functions below are for a job that has passed ValidateJob().

Tool ToolOfJob(const v1::Job& job);

// Whether `job.input` is the tool's standard input, as opposed to the file InputFileName().
bool InputIsStandard(const v1::Job& job);
std::string InputFileName(const v1::Job& job);

// What the tool is run with. For a pipeline job, the word at kPipelineArgument holds the pipeline.
std::vector<std::string> StockArguments(const v1::Job& job);
inline constexpr int kPipelineArgument = 2;
inline constexpr char kPipelineFlag[] = "--pass-pipeline=";

// Those arguments, with the response files that a sealed job was sent, or that an open job will
// find in `folder`.
CommandLine CommandLineOf(const v1::Job& job, const std::string& folder = "",
                          const TakesValue& takes_value = nullptr);

// Whether the job asks for timings or statistics, or has a response file that may.
bool PrintsMeasurements(const v1::Job& job);

}  // namespace mlird

#endif  // MLIRD_LIB_JOB_COMMAND_H_

#include "server/scheduler/front_end.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/job/named_paths.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

constexpr char kFrontEndFlag[] = "-fc1";

}  // namespace

bool IsFlang(const std::string& program) { return absl::StartsWith(BaseName(program), "flang"); }

bool IsForDriver(const std::string& program, const v1::Job& job) {
  return IsFlang(program) && job.command_size() > 1 && job.command(1) != kFrontEndFlag &&
         !job.streams().stock() && std::ranges::count(job.command(), "-###") == 0;
}

absl::StatusOr<JobRun> RunFrontEnd(
    const v1::Job& job, const RunOptions& options,
    absl::FunctionRef<absl::StatusOr<JobRun>(const v1::Job&, const RunOptions&)> run) {
  v1::Job asking = job;
  asking.add_command("-###");
  MLIRD_ASSIGN_OR_RETURN(const JobRun asked, run(asking, {}));
  std::vector<std::vector<std::string>> commands;
  std::string warnings;
  for (const absl::string_view line : absl::StrSplit(asked.result.error_output(), '\n')) {
    if (absl::StartsWith(line, " \"")) {
      commands.push_back(SplitResponseFile(std::string(line)));
    } else if (absl::StrContains(line, ": warning: ")) {
      absl::StrAppend(&warnings, line, "\n");
    }
  }
  // The driver's own error, or its answer to a flag such as --version.
  if (asked.result.outcome() != v1::OUTCOME_OK || commands.empty()) return run(job, options);

  if (commands.size() > 1 || commands[0].size() < 2 || commands[0][1] != kFrontEndFlag) {
    if (options.probes.empty()) return run(job, options);
    return absl::FailedPreconditionError(
        absl::StrCat("mlird can watch the compiling of one file, and this command has flang start ",
                     commands.size() > 1 ? "several programs" : "another program",
                     "; give it -c and one source file"));
  }
  v1::Job front_end = job;
  front_end.mutable_command()->Assign(commands[0].begin(), commands[0].end());
  MLIRD_ASSIGN_OR_RETURN(JobRun done, run(front_end, options));
  *done.result.mutable_error_output() += warnings;
  done.arguments = {asked.arguments.begin(), asked.arguments.end() - 1};
  done.result.set_stock_command(ValidUtf8(ShellJoin(done.arguments)));
  return done;
}

}  // namespace mlird

// Compiles a module and calls a function of it. One child makes an object, on the job's toolchain,
// and another links and runs it, on mlird's own runner. Thread-safe. Runs in the server.

#ifndef MLIRD_SERVER_EXPLAIN_RUN_H_
#define MLIRD_SERVER_EXPLAIN_RUN_H_

#include <optional>

#include "mlird/internal/run.pb.h"
#include "server/engine/engine.h"

namespace mlird {

struct Program {
  bool is_made() const { return !object.empty(); }

  // The job that was compiled, and what came of it.
  v1::Job job;
  v1::JobResult result;
  internal::ProgramOptions options;
  internal::Entry entry;
  // Empty if the compile failed, or left ops that do not translate.
  std::string object;
};

struct Execution {
  v1::RunResponse response;
  internal::ProgramStarted started;
  // For a program that died or was stopped: where in its own code it was, innermost first.
  std::vector<uint64_t> offsets;
};

// Refuses what cannot be run on this server, whatever the module. `job` becomes one for an object.
absl::Status PrepareForRun(Engine& engine, const v1::ProgramCall& call, v1::Job& job);

// For the first compile of a module, which checks `call`.
internal::ProgramOptions OptionsFor(v1::ProgramCall call);

// The run of `job` with the probe `options`. A call that does not fit is InvalidArgument.
absl::StatusOr<Program> ToProgram(v1::Job job, internal::ProgramOptions options, JobRun run);

// Both of those. A failure is not explained.
absl::StatusOr<Program> MakeProgram(JobRunner& runner, v1::Job job,
                                    internal::ProgramOptions options);

// Within the limits of the program's job, or within `timeout`. See RunTask for `fill`.
absl::StatusOr<Execution> Execute(JobRunner& runner, const Program& program,
                                  const v1::ProgramCall& call,
                                  std::optional<uint8_t> fill = std::nullopt,
                                  std::optional<absl::Duration> timeout = std::nullopt);

// Gives the crash of `execution` its place in the MLIR, which takes another compile.
void Locate(JobRunner& runner, const Program& program, Execution& execution);

// The stock command that calls a function with no arguments and no results.
std::vector<std::string> RunnerCommand(const std::string& entry, const v1::ProgramCall& call,
                                       const internal::ProgramStarted& started);

// RunService.Run.
absl::Status RunModule(Engine& engine, const Call& call, const v1::RunRequest& request,
                       v1::RunResponse& response);

}  // namespace mlird

#endif  // MLIRD_SERVER_EXPLAIN_RUN_H_

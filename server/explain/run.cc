#include "server/explain/run.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

constexpr uint32_t kMaxRepeats = 10'000'000;
constexpr size_t kMaxFrames = 32;

absl::StatusOr<JobRun> RunTask(JobRunner& runner, const Program& program,
                               const google::protobuf::Message& task, RunOptions options = {},
                               std::optional<absl::Duration> timeout = std::nullopt) {
  v1::Job job;
  job.add_command(ToolName(Tool::kRunner));
  job.set_input(program.object);
  *job.mutable_timeout() = timeout ? ToProto(*timeout) : program.job.timeout();
  job.set_memory_limit_bytes(program.job.memory_limit_bytes());
  job.set_working_directory(program.job.working_directory());
  *job.mutable_environment() = program.job.environment();
  *job.mutable_files() = program.job.files();
  options.task.emplace().PackFrom(task);
  options.own_worker = true;
  return runner.Run(job, options);
}

// Of the first thread that was in the program's code.
std::vector<uint64_t> OffsetsOf(const FlightRecord& record,
                                const internal::ProgramStarted& started) {
  std::vector<uint64_t> offsets;
  for (const RecordedStack& stack : record.stacks) {
    for (uint32_t i = 0; i < std::min(stack.depth, RecordedStack::kInner); ++i) {
      const uint64_t offset = stack.addresses[i] - started.code_start();
      if (offset < started.code_size() && offsets.size() < kMaxFrames) offsets.push_back(offset);
    }
    if (!offsets.empty()) break;
  }
  return offsets;
}

// What the compile said comes first.
void AddCompile(const Program& program, v1::JobResult& result) {
  const v1::JobResult& compile = program.result;
  for (v1::Diagnostic& said : *result.mutable_diagnostics()) {
    said.set_error_output_offset(said.error_output_offset() + compile.error_output().size());
  }
  auto diagnostics = compile.diagnostics();
  diagnostics.MergeFrom(result.diagnostics());
  *result.mutable_diagnostics() = std::move(diagnostics);
  result.mutable_error_output()->insert(0, compile.error_output());
  result.mutable_files()->MergeFrom(compile.files());
  *result.mutable_missing_files() = compile.missing_files();
  *result.mutable_missing_variables() = compile.missing_variables();
  result.set_lowered_pipeline(compile.lowered_pipeline());
  *result.mutable_run_time() =
      ToProto(FromProto(result.run_time()) + FromProto(compile.run_time()));
}

}  // namespace

absl::Status PrepareForRun(Engine& engine, const v1::ProgramCall& call, v1::Job& job) {
  MLIRD_ASSIGN_OR_RETURN(Supervisor* const runner, engine.toolchains().Own(Tool::kRunner));
  // Before the compile, and not as Unavailable, after which a client would try again.
  if (const absl::Status started = runner->Current().status(); !started.ok()) {
    return absl::FailedPreconditionError(started.message());
  }
  if (!job.command().empty()) {
    return absl::InvalidArgumentError(
        "a program is 'FILE' or 'FILE -p PIPELINE', not a stock command; mlird-runner takes those");
  }
  if (job.emit() != v1::EMIT_UNSPECIFIED) {
    return absl::InvalidArgumentError("a program is run, so it has no form to emit");
  }
  if (call.repeat() > kMaxRepeats) {
    return absl::InvalidArgumentError(absl::StrCat("at most ", kMaxRepeats, " calls are timed"));
  }
  if (const uint64_t limit = engine.limits().request_bytes; call.ByteSizeLong() > limit) {
    return absl::OutOfRangeError(absl::StrCat("the inputs are ",
                                              FormatSizePast(call.ByteSizeLong(), limit),
                                              ", and the server's limit is ", FormatSize(limit),
                                              "; it is set by mlird-server --max-request"));
  }
  job.set_emit(v1::EMIT_OBJ);
  job.clear_lower();
  job.clear_output_blob();
  job.clear_no_output();
  job.clear_streams();
  return absl::OkStatus();
}

internal::ProgramOptions OptionsFor(v1::ProgramCall call) {
  for (v1::Argument& argument : *call.mutable_arguments()) {
    if (argument.has_array()) argument.mutable_array()->clear_data();
  }
  internal::ProgramOptions options;
  *options.mutable_call() = std::move(call);
  return options;
}

absl::StatusOr<Program> ToProgram(v1::Job job, internal::ProgramOptions options, JobRun run) {
  const std::optional<internal::ProgramFacts> facts = LastReported<internal::ProgramFacts>(run);
  if (facts && !facts->wrong_usage().empty())
    return absl::InvalidArgumentError(facts->wrong_usage());
  Program program = {
      .job = std::move(job), .result = std::move(run.result), .options = std::move(options)};
  if (facts) program.entry = facts->entry();
  if (program.result.outcome() == v1::OUTCOME_OK) {
    if (!facts) {
      return absl::FailedPreconditionError(
          "this toolchain cannot make programs; the warnings of its worker's build say why");
    }
    if (!facts->is_not_lowered()) program.object.swap(*program.result.mutable_output());
    program.job.set_pipeline(run.arguments[kPipelineArgument].substr(strlen(kPipelineFlag)));
  }
  program.result.clear_output();
  return program;
}

absl::StatusOr<Program> MakeProgram(JobRunner& runner, v1::Job job,
                                    internal::ProgramOptions options) {
  MLIRD_ASSIGN_OR_RETURN(JobRun run, runner.Run(job, WithProbe(v1::CAPABILITY_EMIT, options)));
  return ToProgram(std::move(job), std::move(options), std::move(run));
}

absl::StatusOr<Execution> Execute(JobRunner& runner, const Program& program,
                                  const v1::ProgramCall& call, std::optional<uint8_t> fill,
                                  std::optional<absl::Duration> timeout) {
  internal::RunTask task;
  *task.mutable_call() = call;
  *task.mutable_entry() = program.entry;
  if (fill) task.set_fill(*fill);
  task.set_checks_memory(program.options.checks_memory());
  const auto& libraries = call.shared_libraries();
  MLIRD_ASSIGN_OR_RETURN(
      JobRun run,
      RunTask(runner, program, task, {.libraries = {libraries.begin(), libraries.end()}}, timeout));

  Execution execution = {.response =
                             LastReported<v1::RunResponse>(run).value_or(v1::RunResponse())};
  if (const auto started = LastReported<internal::ProgramStarted>(run)) {
    execution.started = *started;
    BlameProgram(run.exit, run.result);
    if (run.exit.record != nullptr) execution.offsets = OffsetsOf(*run.exit.record, *started);
  }
  run.result.clear_stock_command();
  *execution.response.mutable_result() = std::move(run.result);
  execution.response.set_entry(program.entry.name());
  execution.response.set_signature(program.entry.signature());
  return execution;
}

void Locate(JobRunner& runner, const Program& program, Execution& execution) {
  if (execution.offsets.empty() || !execution.response.result().has_crash()) return;
  internal::LocateTask task;
  task.mutable_offsets()->Add(execution.offsets.begin(), execution.offsets.end());
  task.set_code_size(execution.started.code_size());
  const auto locate_in = [&](const Program& made) {
    const absl::StatusOr<JobRun> run = RunTask(runner, made, task);
    const std::optional<v1::Crash> place = run.ok() ? LastReported<v1::Crash>(*run) : std::nullopt;
    if (place) execution.response.mutable_result()->mutable_crash()->MergeFrom(*place);
    return place.has_value();
  };
  internal::ProgramOptions options = program.options;
  options.set_line_tables(true);
  const absl::StatusOr<Program> with_lines = MakeProgram(runner, program.job, options);
  // The object that ran has the names of its functions at least.
  if (!with_lines.ok() || !with_lines->is_made() || !locate_in(*with_lines)) locate_in(program);
}

std::vector<std::string> RunnerCommand(const std::string& entry, const v1::ProgramCall& call,
                                       const internal::ProgramStarted& started) {
  auto libraries = call.shared_libraries();
  libraries.MergeFrom(started.libraries());
  std::vector<std::string> words = {ToolName(Tool::kRunner), "-e", entry,
                                    "--entry-point-result=void"};
  if (!libraries.empty()) words.push_back("--shared-libs=" + absl::StrJoin(libraries, ","));
  return words;
}

absl::Status RunModule(Engine& engine, const Call& call, const v1::RunRequest& request,
                       v1::RunResponse& response) {
  v1::Job job = request.job();
  MLIRD_RETURN_IF_ERROR(PrepareForRun(engine, request.call(), job));
  const internal::ProgramOptions options = OptionsFor(request.call());

  const auto work = [&](JobRunner& runner, RunInFull run_in_full) -> absl::StatusOr<JobRun> {
    // A pipeline that is whole needs no search, and a wrong call is found at once.
    MLIRD_ASSIGN_OR_RETURN(JobRun compile, run_in_full(job));
    const auto facts = LastReported<internal::ProgramFacts>(compile);
    if (facts && (facts->is_not_lowered() || compile.result.outcome() == v1::OUTCOME_FAILED)) {
      v1::Job lowered = job;
      lowered.set_lower(true);
      MLIRD_ASSIGN_OR_RETURN(compile, run_in_full(lowered));
    }
    const std::string stock_compile = ShellJoin(compile.arguments);
    MLIRD_ASSIGN_OR_RETURN(Program program, ToProgram(job, options, std::move(compile)));
    if (!program.is_made()) return JobRun{.result = std::move(program.result)};

    MLIRD_ASSIGN_OR_RETURN(Execution execution, Execute(runner, program, request.call()));
    Locate(runner, program, execution);
    response = std::move(execution.response);
    JobRun run = {.result = std::move(*response.mutable_result())};
    AddCompile(program, run.result);
    if (program.entry.arguments().empty() && program.entry.results().empty()) {
      run.result.set_stock_command(ValidUtf8(absl::StrCat(
          stock_compile, " | ",
          ShellJoin(RunnerCommand(program.entry.name(), request.call(), execution.started)))));
    }
    return run;
  };
  MLIRD_ASSIGN_OR_RETURN(
      JobRun run,
      engine.Run(job, call, {Purpose::kInspect, WithProbe(v1::CAPABILITY_EMIT, options), work}));
  *response.mutable_result() = std::move(run.result);
  return absl::OkStatus();
}

}  // namespace mlird

#include "server/explain/bisect/lab.h"

#include "lib/job/back_end.h"
#include "lib/job/validate.h"
#include "lib/wire/fields.h"
#include "server/explain/lower.h"
#include "server/explain/lower/plan.h"

namespace mlird {
namespace {

// For the reference, where the job has no time limit of its own.
constexpr absl::Duration kDefaultPatience = absl::Minutes(1);
// Beside the reference.
constexpr absl::Duration kLeastPatience = absl::Milliseconds(300);
constexpr absl::Duration kLeastCompileTime = absl::Seconds(20);
constexpr int kSlowdown = 20;

}  // namespace

Lab::Lab(JobRunner& runner, const Program& first, absl::Duration compile_time, v1::ProgramCall call,
         Tolerance tolerance)
    : runner_(runner), job_(first.job), call_(std::move(call)), tolerance_(tolerance) {
  const absl::Duration own = FromProto(job_.timeout());
  time_limit_ = LimitsOf(job_, runner.limits()).timeout;
  patience = own == absl::ZeroDuration() ? std::min(time_limit_, kDefaultPatience) : own;
  // The first compile may have stopped short of lowering, and then says little.
  if (first.is_made()) {
    *job_.mutable_timeout() =
        ToProto(std::min(time_limit_, kLeastCompileTime + kSlowdown * compile_time));
  }
  job_.clear_input();
  call_.clear_repeat();
  *options_.mutable_entry() = first.entry;
}

template <typename T>
std::optional<T> Lab::Keep(absl::StatusOr<T> value) {
  if (value.ok()) return *std::move(value);
  if (!absl::IsInvalidArgument(value.status()) && !absl::IsOutOfRange(value.status())) {
    status_.Update(value.status());
  }
  return std::nullopt;
}

v1::Job Lab::JobFor(const std::string& input, const std::string& pipeline) const {
  v1::Job job = job_;
  job.set_input(input);
  SetPipeline(pipeline, job);
  return job;
}

std::string Lab::Lower(const v1::Job& job) {
  if (!status_.ok()) return "";
  const std::optional<Lowering> lowering = Keep(
      FindLowering(runner_, job, {.freedom = LowerOptions::Freedom::kAppend, .rules = &rules}));
  return lowering ? lowering->response.pipeline() : "";
}

std::optional<Observation> Lab::Observe(const std::string& module) {
  const std::string pipeline = Lower(JobFor(module, PrintPlan({})));
  if (pipeline.empty()) return std::nullopt;
  return Observe(JobFor(module, pipeline), Build::kPlain);
}

std::optional<Observation> Lab::Observe(v1::Job job, Build build) {
  if (!status_.ok()) return std::nullopt;
  options_.set_checks_memory(build == Build::kChecked);
  options_.set_converts_unfolded(build != Build::kAsItIs);
  std::optional<Program> program = Keep(MakeProgram(runner_, job, options_));
  if (program && !program->is_made() && options_.converts_unfolded()) {
    options_.clear_converts_unfolded();  // Some ops have no lowering but their fold.
    program = Keep(MakeProgram(runner_, std::move(job), options_));
  }
  return program ? Observe(*std::move(program)) : std::nullopt;
}

std::optional<Observation> Lab::Observe(Program program, uint8_t fill) {
  if (!status_.ok() || !program.is_made()) return std::nullopt;
  ++runs_;
  std::optional<Execution> execution =
      Keep(Execute(runner_, program, call_, fill, std::min(patience, time_limit_)));
  if (!execution) return std::nullopt;
  return Observation{std::move(program), *std::move(execution)};
}

std::optional<JobRun> Lab::Apply(v1::Job job, const RunOptions& options) {
  if (!status_.ok()) return std::nullopt;
  CopyBackEnd({}, job);
  job.set_emit(v1::EMIT_BYTECODE);
  std::optional<JobRun> run = Keep(runner_.Run(job, options));
  return run && run->result.outcome() == v1::OUTCOME_OK ? std::move(run) : std::nullopt;
}

void Lab::SetReference(Observation reference) {
  reference_ = std::move(reference);
  patience = kLeastPatience + kSlowdown * FromProto(reference_.run().result().run_time());
}

void Lab::SetEntry(const std::string& name) {
  call_.clear_arguments();
  call_.set_entry(name);
  options_ = OptionsFor(call_);
}

}  // namespace mlird

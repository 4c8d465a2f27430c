#include "server/explain/trace.h"

#include <map>
#include <tuple>

#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/job/command.h"
#include "lib/wire/fields.h"
#include "server/crashes/report/case.h"
#include "server/explain/line_history.h"
#include "server/scheduler/programs.h"

namespace mlird {
namespace {

using google::protobuf::Any;

constexpr size_t kMaxBlamedLocations = 100;

// Adds up BlamedOps. Keeping the first locations, not the first to come, makes threads not matter.
class BlamedOpsSum {
 public:
  void Add(const v1::BlamedOps& ops) {
    count_ += ops.count();
    for (const v1::BlamedLocation& entry : ops.locations()) {
      const v1::Location& place = entry.location();
      counts_[{place.file(), place.line(), place.column()}] += entry.count();
      if (counts_.size() > kMaxBlamedLocations) counts_.erase(std::prev(counts_.end()));
    }
  }

  void CopyTo(v1::BlamedOps& ops) const {
    ops.set_count(count_);
    for (const auto& [place, count] : counts_) {
      v1::BlamedLocation& entry = *ops.add_locations();
      entry.mutable_location()->set_file(std::get<0>(place));
      entry.mutable_location()->set_line(std::get<1>(place));
      entry.mutable_location()->set_column(std::get<2>(place));
      entry.set_count(count);
    }
  }

 private:
  uint64_t count_ = 0;
  std::map<std::tuple<std::string, uint32_t, uint32_t>, uint64_t> counts_;
};

// Adds up what the child says after each run of a pass.
class BlameSum {
 public:
  void Add(const v1::BlameResponse& part) {
    input_count_ += part.input_count();
    if (part.has_output_count()) output_count_ = output_count_.value_or(0) + part.output_count();
    for (const v1::BlameEntry& entry : part.entries()) {
      Sums& sums =
          sums_[{entry.pipeline_index(), entry.started_by(), entry.pass_name(), entry.pattern()}];
      sums.created.Add(entry.created());
      sums.removed.Add(entry.removed());
      sums.temporary.Add(entry.temporary());
    }
  }

  void CopyTo(v1::BlameResponse& response) const {
    response.set_input_count(input_count_);
    if (output_count_ && response.result().outcome() <= v1::OUTCOME_FAILED) {
      response.set_output_count(*output_count_);
    }
    for (const auto& [key, sums] : sums_) {
      const auto& [index, started_by, pass_name, pattern] = key;
      v1::BlameEntry& entry = *response.add_entries();
      entry.set_pipeline_index(index);
      entry.set_started_by(started_by);
      entry.set_pass_name(pass_name);
      entry.set_pattern(pattern);
      sums.created.CopyTo(*entry.mutable_created());
      sums.removed.CopyTo(*entry.mutable_removed());
      sums.temporary.CopyTo(*entry.mutable_temporary());
    }
  }

 private:
  struct Sums {
    BlamedOpsSum created, removed, temporary;
  };

  uint64_t input_count_ = 0;
  std::optional<uint64_t> output_count_;
  std::map<std::tuple<uint32_t, std::string, std::string, std::string>, Sums> sums_;
};

Order Inspection(v1::Capability needs, const google::protobuf::Message& probe,
                 std::function<void(const Any&)> on_extension) {
  RunOptions options = WithProbe(needs, probe);
  options.on_extension = std::move(on_extension);
  return {Purpose::kInspect, std::move(options)};
}

// A trace without IR has all that it takes.
absl::Status BlameLine(Engine& engine, const Call& call, const v1::BlameRequest& request,
                       v1::BlameResponse& response) {
  v1::TraceOptions options;
  options.set_lineage(true);
  StepsByPosition steps;
  const auto keep = [&](const Any& extension) {
    v1::TraceResponse event;
    if (!extension.UnpackTo(&event) || !event.has_step()) return;
    const auto& position = event.step().position();
    steps[{position.begin(), position.end()}].Swap(event.mutable_step());
  };
  MLIRD_ASSIGN_OR_RETURN(
      JobRun run, engine.Run(request.job(), call, Inspection(v1::CAPABILITY_BLAME, options, keep)));
  *response.mutable_result() = std::move(run.result);
  if (steps.empty()) return absl::OkStatus();
  MLIRD_ASSIGN_OR_RETURN(*response.mutable_history(), FollowLine(steps, request.options().line()));
  return absl::OkStatus();
}

}  // namespace

absl::Status TraceJob(Engine& engine, const Call& call, const v1::TraceRequest& request,
                      absl::FunctionRef<void(v1::TraceResponse)> send) {
  const auto relay = [&](const Any& extension) {
    v1::TraceResponse response;
    if (extension.UnpackTo(&response) &&
        (response.has_step() || response.has_ir() || response.has_listing())) {
      send(std::move(response));
    }
  };
  v1::Job job = request.job();
  if (!request.with_output()) job.set_no_output(true);
  MLIRD_ASSIGN_OR_RETURN(
      JobRun run,
      engine.Run(job, call, Inspection(v1::CAPABILITY_TRACE, request.options(), relay)));
  if (!request.with_output()) run.result.clear_output();
  v1::TraceResponse last;
  *last.mutable_result() = std::move(run.result);
  send(std::move(last));
  return absl::OkStatus();
}

absl::Status ExportStep(Engine& engine, const Call& call, const v1::ExportStepRequest& request,
                        v1::ExportStepResponse& response) {
  const auto keep = [&](const Any& extension) {
    if (v1::ExportStepResponse sent; extension.UnpackTo(&sent)) response = std::move(sent);
  };
  Order order = Inspection(v1::CAPABILITY_TRACE, request.point(), keep);
  order.work = [&](JobRunner& runner, RunInFull run_in_full) -> absl::StatusOr<JobRun> {
    MLIRD_ASSIGN_OR_RETURN(JobRun run, run_in_full(request.job()));
    if (run.was_opt_tool) return run;
    const std::string opt = OptBeside(ProgramOf(runner, request.job()));
    if (opt.empty()) {
      return absl::FailedPreconditionError(
          "only an *-opt can run the rest of a pipeline, and there is none beside this program; "
          "put "
          "a link to one there, or take the IR from --dir");
    }
    run.result.set_stock_command(ValidUtf8(ShellJoin({opt, kPipelineFlag + response.pipeline()})));
    return run;
  };
  MLIRD_ASSIGN_OR_RETURN(JobRun run, engine.Run(request.job(), call, order));
  run.result.clear_output();
  *response.mutable_result() = std::move(run.result);
  return absl::OkStatus();
}

absl::Status Blame(Engine& engine, const Call& call, const v1::BlameRequest& request,
                   v1::BlameResponse& response) {
  const bool has_line = request.options().line() != 0;
  if (has_line && !request.options().op_name().empty()) {
    return absl::InvalidArgumentError("options has both op_name and line; give one of them");
  }
  if (has_line) return BlameLine(engine, call, request, response);
  if (request.options().op_name().empty()) {
    return absl::InvalidArgumentError(
        "options.op_name is empty; give one such as memref.alloc, or options.line");
  }
  BlameSum sum;
  const auto add = [&](const Any& extension) {
    if (v1::BlameResponse part; extension.UnpackTo(&part)) sum.Add(part);
  };
  MLIRD_ASSIGN_OR_RETURN(
      JobRun run,
      engine.Run(request.job(), call, Inspection(v1::CAPABILITY_BLAME, request.options(), add)));
  *response.mutable_result() = std::move(run.result);
  sum.CopyTo(response);
  return absl::OkStatus();
}

}  // namespace mlird

// The pass of a crash, and the module at a point of the pipeline. That module is what the passes
// before the point give when they are run alone.

#include <span>

#include "absl/strings/str_cat.h"
#include "lib/base/status_macros.h"
#include "lib/job/command.h"
#include "lib/wire/fields.h"
#include "server/scheduler/stand_in/answers.h"

namespace mlird {
namespace {

using internal::Dump;

// `nest` with only its passes from number `begin` up to `end`. `index` is that of its first.
PipelineElement Slice(const PipelineElement& nest, uint32_t begin, uint32_t end, uint32_t& index) {
  PipelineElement slice = {.name = nest.name, .is_nest = true};
  for (const PipelineElement& element : nest.children) {
    if (element.is_nest) {
      PipelineElement inner = Slice(element, begin, end, index);
      if (!inner.children.empty()) slice.children.push_back(std::move(inner));
    } else if (const uint32_t own = index++; own >= begin && own < end) {
      slice.children.push_back(element);
    }
  }
  return slice;
}

// A job's pipeline, and what it makes of one part of the input.
class Cutter {
 public:
  // `part` counts from 0, and only those parts that can be read.
  Cutter(const Question& asked, uint32_t part, bool locations, bool generic_form)
      : asked_(asked), part_(part) {
    printing_.set_plain_texts(true);
    if (locations) printing_.add_flags(kWithLocations);
    if (generic_form) printing_.add_flags(kGenericForm);
  }

  // Returns the run that tells the pipeline, which ends before the first pass.
  absl::StatusOr<JobRun> Start() {
    MLIRD_ASSIGN_OR_RETURN(const Catalog* catalog, asked_.tool.catalog());
    internal::ListenRequest request = EveryDump(*catalog);
    request.add_flags(kNoOutput);
    request.set_stop_after(1);
    MLIRD_ASSIGN_OR_RETURN(Heard heard, asked_.tool.Listen(asked_.job, request));
    if (!heard.dumps.empty()) pipeline_ = PipelineAsRun(heard.dumps.front().text());
    catalog->DropDefaults(pipeline_.children);
    return std::move(heard.run);
  }

  bool knows_pipeline() const { return pipeline_.is_nest; }

  std::string Passes(uint32_t begin, uint32_t end = UINT32_MAX) const {
    uint32_t index = 0;
    return PrintPipeline(Slice(pipeline_, begin, end, index));
  }

  // Empty if the passes before `index` fail. `run` gets their run.
  absl::StatusOr<std::string> ModuleBefore(uint32_t index, JobRun& run) {
    size_t written_part = 0;
    if (CommandLineOf(asked_.job, asked_.job.working_directory()).Has("split-input-file")) {
      MLIRD_ASSIGN_OR_RETURN(const Heard inputs, asked_.tool.Print(asked_.job, "", {}));
      for (uint32_t read = 0; written_part < inputs.dumps.size(); ++written_part) {
        if (inputs.dumps[written_part].id() != 0 && read++ == part_) break;
      }
    }
    MLIRD_ASSIGN_OR_RETURN(
        Heard heard, asked_.tool.Print(asked_.job, index == 0 ? "" : Passes(0, index), printing_));
    run = std::move(heard.run);
    return written_part < heard.dumps.size() ? heard.dumps[written_part].text() : "";
  }

  // The whole module, within a pass that starts others. `dump` is an index among all dumps.
  absl::StatusOr<std::string> ModuleAt(size_t dump) {
    MLIRD_ASSIGN_OR_RETURN(const Catalog* catalog, asked_.tool.catalog());
    internal::ListenRequest request = EveryDump(*catalog);
    request.MergeFrom(printing_);
    request.add_flags("--mlir-print-ir-module-scope");
    request.add_flags(kNoOutput);
    request.set_stop_after(dump + 1);
    MLIRD_ASSIGN_OR_RETURN(const Heard heard, asked_.tool.Listen(asked_.job, request));
    return dump < heard.dumps.size() ? heard.dumps[dump].text() : "";
  }

 private:
  const Question& asked_;
  const uint32_t part_;
  internal::ListenRequest printing_;
  PipelineElement pipeline_;
};

absl::Status ReportSnapshots(const Question& asked, const internal::ReplayRequest& request,
                             Cutter& cutter, JobRun& run) {
  MLIRD_ASSIGN_OR_RETURN(const std::vector<FoundStep> steps,
                         SurveySteps(asked, request.passes().rbegin()->position() + 1, false));
  for (int level = 0; level < request.passes_size(); ++level) {
    const auto found =
        std::ranges::find(steps, request.passes(level).position(), &FoundStep::before);
    if (found == steps.end()) continue;
    const v1::TraceStep& step = found->step;
    internal::Snapshot snapshot;
    snapshot.set_level(level);
    if (level == 0 && cutter.knows_pipeline()) {
      const uint32_t index = step.pipeline_index();
      MLIRD_ASSIGN_OR_RETURN(*snapshot.mutable_ir(), cutter.ModuleBefore(index, run));
      snapshot.set_pass_alone(cutter.Passes(index, index + 1));
      if (index > 0) snapshot.set_rest_of_pipeline(cutter.Passes(index));
    }
    // The earlier passes can fail on an op that the job had not come to.
    if (snapshot.ir().empty()) {
      MLIRD_ASSIGN_OR_RETURN(*snapshot.mutable_ir(), cutter.ModuleAt(found->before));
      snapshot.clear_rest_of_pipeline();
    }
    if (snapshot.pass_alone().empty()) {
      std::string alone = step.pass_name();
      for (auto op = step.ops().rbegin(); op != step.ops().rend(); ++op) {
        alone = absl::StrCat(op->name(), "(", alone, ")");
      }
      snapshot.set_pass_alone(alone);
    }
    if (!snapshot.ir().empty()) asked.Report(snapshot);
  }
  return absl::OkStatus();
}

absl::StatusOr<Heard> ListenForPlace(BareTool& tool, const v1::Job& job) {
  MLIRD_ASSIGN_OR_RETURN(const Catalog* catalog, tool.catalog());
  internal::ListenRequest request = EveryDump(*catalog);
  request.set_outlines(true);
  for (const char* flag : {kGenericForm, kWithLocations, "--mlir-print-local-scope", kNoOutput}) {
    request.add_flags(flag);
  }
  return tool.Listen(job, request);
}

}  // namespace

void RecordPasses(const Heard& heard, JobRun& run) {
  const bool is_error = run.result.outcome() == v1::OUTCOME_FAILED;
  uint32_t parts = 0;
  std::vector<size_t> open;
  for (size_t i = 0; i < heard.dumps.size(); ++i) {
    const internal::DumpKind kind = heard.dumps[i].kind();
    if (is_error && kind == internal::DUMP_KIND_FAILED) break;
    if (kind == internal::DUMP_KIND_PIPELINE) {
      ++parts;
    } else if (kind == internal::DUMP_KIND_BEFORE) {
      open.push_back(i);
    } else if (!open.empty()) {
      open.pop_back();
    }
  }
  if (open.empty()) return;
  if (run.exit.record == nullptr) run.exit.record = std::make_unique<FlightRecord>();
  FlightRecord& record = *run.exit.record;
  record.part = std::max<uint32_t>(parts, 1);
  for (StepId id = 1; id <= open.size() && id < FlightRecord::kMaxSteps; ++id) {
    const Dump& dump = heard.dumps[open[id - 1]];
    Step& step = record.steps[id] = {.kind = StepKind::kPass, .parent = id - 1, .serial = id};
    step.position = open[id - 1];
    step.pass.Set(dump.pass_name().empty() ? dump.pass_class() : dump.pass_name());
    const auto found = heard.outlines.find(dump.id());
    if (found == heard.outlines.end() || found->second.ops().empty()) continue;
    const internal::Outline& outline = found->second;
    step.op.Set(outline.ops(0).name());
    step.symbol.Set(outline.ops(0).symbol());
    step.file.Set(outline.location().file());
    step.line = outline.location().line();
    step.column = outline.location().column();
  }
}

absl::Status LocateCrash(BareTool& tool, v1::Job job, absl::Duration run_time, JobRun& run) {
  const bool is_hang = run.exit.stop == Stop::kTime;
  const absl::Duration limit = run.exit.limits.timeout;
  // A third leaves a report the time to verify its reproducer.
  const absl::Duration timeout = is_hang ? std::min(limit, std::max(limit / 3, absl::Seconds(0.1)))
                                         : std::min(limit, absl::Seconds(10) + 20 * run_time);
  *job.mutable_timeout() = ToProto(timeout);
  MLIRD_ASSIGN_OR_RETURN(const Heard heard, ListenForPlace(tool, job));
  if (heard.dumps.empty() || heard.run.result.outcome() != run.result.outcome()) {
    return absl::OkStatus();
  }
  // A pass that had only just begun need not be the one that the job was stopped in.
  if (is_hang && absl::Nanoseconds(heard.dumps.back().end_nanoseconds()) > timeout / 2) {
    return absl::OkStatus();
  }
  RecordPasses(heard, run);
  return absl::OkStatus();
}

absl::StatusOr<JobRun> Answer(const Question& asked, const internal::ReplayRequest& request) {
  if (request.stop_at_failure()) {
    MLIRD_ASSIGN_OR_RETURN(Heard heard, ListenForPlace(asked.tool, asked.job));
    RecordPasses(heard, heard.run);
    return std::move(heard.run);
  }
  Cutter cutter(asked, std::max<uint32_t>(request.part(), 1) - 1, true, request.generic_form());
  MLIRD_ASSIGN_OR_RETURN(JobRun run, cutter.Start());
  if (request.spell_pipeline() && cutter.knows_pipeline()) {
    MLIRD_ASSIGN_OR_RETURN(const Catalog* catalog, asked.tool.catalog());
    internal::SpelledPipeline spelled;
    spelled.set_pipeline(cutter.Passes(0));
    for (const std::string& word : StockArguments(asked.job)) {
      if (catalog->Find(FlagName(word)) != nullptr) {
        spelled.add_flags(word);
      }
    }
    asked.Report(spelled);
  } else if (!request.passes().empty()) {
    MLIRD_RETURN_IF_ERROR(ReportSnapshots(asked, request, cutter, run));
  } else if (request.at_start() || (request.at_end() && cutter.knows_pipeline())) {
    internal::Snapshot snapshot;
    MLIRD_ASSIGN_OR_RETURN(*snapshot.mutable_ir(),
                           cutter.ModuleBefore(request.at_start() ? 0 : UINT32_MAX, run));
    if (!snapshot.ir().empty()) asked.Report(snapshot);
  }
  return run;
}

absl::StatusOr<JobRun> Answer(const Question& asked, const v1::ExportPoint& point) {
  Cutter cutter(asked, point.part(), point.locations(), /*generic_form=*/false);
  MLIRD_ASSIGN_OR_RETURN(JobRun run, cutter.Start());
  if (!cutter.knows_pipeline()) return run;
  const std::string stock_command = run.result.stock_command();
  v1::ExportStepResponse response;
  MLIRD_ASSIGN_OR_RETURN(*response.mutable_module(),
                         cutter.ModuleBefore(point.pipeline_index(), run));
  response.set_pipeline(ValidUtf8(cutter.Passes(point.pipeline_index())));
  run.result.set_stock_command(stock_command);
  if (!response.module().empty()) asked.Report(response);
  return run;
}

}  // namespace mlird

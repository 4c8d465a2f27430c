// The job runs as it was written, for its result, times and IR. Only the generic form tells ops
// apart without their dialects, so it runs again in that form, and the dumps are paired by number.

#include "lib/base/status_macros.h"
#include "lib/wire/fields.h"
#include "server/scheduler/stand_in/answers.h"
#include "server/scheduler/stand_in/diagnostics.h"

namespace mlird {
namespace {

using internal::Dump;

constexpr int kMaxDiagnostics = 100;

// The job's own limit is for the job's own run.
v1::Job WithoutTimeLimit(v1::Job job) {
  job.clear_timeout();
  return job;
}

absl::Status RanOtherwise() {
  return absl::FailedPreconditionError(
      "this toolchain is traced by running the job twice, and the second run was not like the "
      "first; the job must not overwrite its input, and its passes must not depend on chance");
}

internal::ListenRequest WithTexts(internal::ListenRequest request, const v1::TraceOptions& options,
                                  const Catalog& catalog) {
  request.set_trace_before(options.ir_before());
  request.set_trace_after(options.ir_after());
  if (options.locations()) request.add_flags(kWithLocations);
  if (options.elide_constants()) {
    request.add_flags("--mlir-elide-elementsattrs-if-larger=16");
    if (catalog.Has("mlir-elide-resource-strings-if-larger")) {
      request.add_flags("--mlir-elide-resource-strings-if-larger=64");
    }
  }
  return request;
}

bool IsWanted(const v1::TraceStep& step, const v1::TraceOptions& options) {
  const auto is_named = [&](const v1::TraceOp& op) {
    return op.has_symbol() && std::ranges::count(options.symbols(), op.symbol()) > 0;
  };
  return (options.passes().empty() || std::ranges::count(options.passes(), step.pass_name()) > 0) &&
         (options.symbols().empty() || std::ranges::any_of(step.ops(), is_named)) &&
         (!options.changed_only() || step.changed() || step.state() != v1::STEP_STATE_SUCCEEDED);
}

// Each goes to the innermost pass that was running when it was printed.
void AddDiagnostics(Heard& real, std::vector<FoundStep>& steps) {
  const std::vector<uint64_t> starts = TakeOutDiagnostics(real.run.result);
  std::vector<FoundStep*> open;
  auto next = steps.begin();
  for (size_t i = 0; i < starts.size(); ++i) {
    const auto is_past = [&](size_t dump) { return real.dumps[dump].error_offset() <= starts[i]; };
    for (; next != steps.end() && is_past(next->before); ++next) {
      if (next->step.state() != v1::STEP_STATE_INPUT) open.push_back(&*next);
    }
    while (!open.empty() && open.back()->after && is_past(*open.back()->after)) open.pop_back();
    if (open.empty() || open.back()->step.diagnostics_size() == kMaxDiagnostics) continue;
    v1::Diagnostic& said = *open.back()->step.add_diagnostics();
    said = real.run.result.diagnostics(static_cast<int>(i));
    said.clear_source_line();
    said.clear_error_output_offset();
    for (v1::Diagnostic& note : *said.mutable_notes()) note.clear_source_line();
  }
}

// The ids of the parts of the input that can be read.
absl::StatusOr<std::vector<uint64_t>> SendInputs(const Question& asked,
                                                 const v1::TraceOptions& options,
                                                 const Catalog& catalog) {
  std::vector<uint64_t> ids;
  if (!options.ir_before() && !options.ir_after()) return ids;
  internal::ListenRequest request = WithTexts({}, options, catalog);
  request.set_trace_after(true);
  MLIRD_ASSIGN_OR_RETURN(const Heard inputs, asked.tool.Print(WithoutTimeLimit(asked.job), "",
                                                              request, asked.on_extension));
  for (const Dump& input : inputs.dumps) {
    if (input.id() != 0) ids.push_back(input.id());
  }
  return ids;
}

}  // namespace

absl::StatusOr<std::vector<FoundStep>> SurveySteps(const Question& asked, size_t dumps,
                                                   bool locations) {
  if (dumps == 0) return std::vector<FoundStep>();
  MLIRD_ASSIGN_OR_RETURN(const Catalog* catalog, asked.tool.catalog());
  const v1::Job job = WithoutTimeLimit(asked.job);
  internal::ListenRequest generic;
  generic.set_outlines(true);
  generic.add_flags(kGenericForm);
  if (locations) generic.add_flags(kWithLocations);
  MLIRD_ASSIGN_OR_RETURN(const Heard inputs, asked.tool.Print(job, "", generic));
  generic.MergeFrom(EveryDump(*catalog));
  generic.add_flags(kNoOutput);
  generic.set_stop_after(dumps);
  MLIRD_ASSIGN_OR_RETURN(const Heard passes, asked.tool.Listen(job, generic));
  if (passes.dumps.size() != dumps) return RanOtherwise();
  return FindSteps(inputs, passes);
}

absl::StatusOr<JobRun> Answer(const Question& asked, const v1::TraceOptions& options) {
  MLIRD_ASSIGN_OR_RETURN(const Catalog* catalog, asked.tool.catalog());
  const internal::ListenRequest plain = EveryDump(*catalog);
  internal::ListenRequest with_texts = WithTexts(plain, options, *catalog);
  // Flags for printing would change the job's output too, so they take a run of their own.
  const bool prints_apart = with_texts.flags_size() > plain.flags_size();
  MLIRD_ASSIGN_OR_RETURN(Heard real, asked.tool.Listen(asked.job, prints_apart ? plain : with_texts,
                                                       asked.on_extension));
  Heard apart;
  if (prints_apart && !real.dumps.empty()) {
    with_texts.add_flags(kNoOutput);
    with_texts.set_stop_after(real.dumps.size());
    MLIRD_ASSIGN_OR_RETURN(
        apart, asked.tool.Listen(WithoutTimeLimit(asked.job), with_texts, asked.on_extension));
    if (apart.dumps.size() != real.dumps.size()) return RanOtherwise();
  }
  const std::vector<Dump>& texts = prints_apart ? apart.dumps : real.dumps;
  MLIRD_ASSIGN_OR_RETURN(std::vector<FoundStep> steps,
                         SurveySteps(asked, real.dumps.size(), options.locations()));
  MLIRD_ASSIGN_OR_RETURN(const std::vector<uint64_t> inputs, SendInputs(asked, options, *catalog));
  if (!asked.job.streams().stock()) AddDiagnostics(real, steps);

  for (auto& [step, before, after] : steps) {
    if (step.state() == v1::STEP_STATE_INPUT) {
      if (step.position(0) < inputs.size()) step.set_ir_after(inputs[step.position(0)]);
      continue;
    }
    if (real.dumps[before].pass_class() != step.pass_class()) return RanOtherwise();
    const int64_t start = real.dumps[before].end_nanoseconds();
    *step.mutable_start_time() = ToProto(absl::Nanoseconds(start));
    if (after) {
      *step.mutable_run_time() = ToProto(absl::Nanoseconds(real.dumps[*after].begin_nanoseconds()) -
                                         absl::Nanoseconds(start));
    }
    step.set_filtered_out(!IsWanted(step, options));
    if (step.filtered_out()) continue;
    if (options.ir_before()) step.set_ir_before(texts[before].id());
    if (options.ir_after() && after) step.set_ir_after(texts[*after].id());
  }
  if (real.run.result.has_crash()) RecordPasses(real, real.run);
  for (FoundStep& found : steps) {
    // These dumps were not outlined, and so the record lacks the op.
    if (!found.after && found.step.state() == v1::STEP_STATE_RUNNING && real.run.exit.record) {
      for (Step& recorded : real.run.exit.record->steps) {
        if (recorded.kind != StepKind::kPass || recorded.position != found.before) continue;
        recorded.op.Set(found.step.ops().rbegin()->name());
        recorded.symbol.Set(found.step.ops().rbegin()->symbol());
      }
    }
    v1::TraceResponse response;
    response.mutable_step()->Swap(&found.step);
    asked.Report(response);
  }
  return std::move(real.run);
}

}  // namespace mlird

#include "server/scheduler/stand_in/stand_in.h"

#include "absl/strings/str_cat.h"
#include "lib/base/status_macros.h"
#include "lib/job/capabilities.h"
#include "lib/job/command.h"
#include "server/scheduler/stand_in/answers.h"
#include "server/scheduler/stand_in/diagnostics.h"

namespace mlird {
namespace {

using google::protobuf::Any;

struct Subject {
  v1::Capability capability;
  bool (*is)(const Any& request);
  absl::StatusOr<JobRun> (*answer)(const Question& asked, const Any& request);
};

template <typename Request>
constexpr Subject SubjectOf(v1::Capability capability) {
  return {capability, [](const Any& packed) { return packed.Is<Request>(); },
          [](const Question& asked, const Any& packed) {
            Request request;
            packed.UnpackTo(&request);
            return Answer(asked, request);
          }};
}

constexpr Subject kSubjects[] = {
    SubjectOf<v1::TraceOptions>(v1::CAPABILITY_TRACE),
    SubjectOf<v1::ExportPoint>(v1::CAPABILITY_TRACE),
    SubjectOf<internal::ReplayRequest>(v1::CAPABILITY_PASS_REPRODUCERS),
    SubjectOf<internal::EditTask>(v1::CAPABILITY_REDUCE),
    SubjectOf<internal::OnlyCheckPipeline>(v1::CAPABILITY_CHECK),
    SubjectOf<v1::ListPassesRequest>(v1::CAPABILITY_CHECK),
    SubjectOf<v1::ListDialectsRequest>(v1::CAPABILITY_CHECK),
};

// Null unless `options` asks for one thing.
const Any* RequestOf(const RunOptions& options) {
  if (options.task) return options.probes.empty() ? &*options.task : nullptr;
  return options.probes.size() == 1 ? options.probes.data() : nullptr;
}

const Subject* FindSubject(const RunOptions& options) {
  const Any* request = RequestOf(options);
  for (const Subject& subject : kSubjects) {
    if (request != nullptr && subject.is(*request)) return &subject;
  }
  return nullptr;
}

absl::Status CheckIsOptTool(BareTool& tool, const v1::Job& job, v1::Capability capability) {
  if (tool.may_be_opt_tool && ToolOfJob(job) == Tool::kOpt) {
    MLIRD_ASSIGN_OR_RETURN(const Catalog* catalog, tool.catalog());
    if (catalog->Has("mlir-print-ir-before-all") && catalog->Has("split-input-file")) {
      return absl::OkStatus();
    }
  }
  return absl::FailedPreconditionError(
      absl::StrCat("this program cannot ", CapabilityText(capability),
                   " through its flags, since it does not have those of an mlir-opt; use the "
                   "project's *-opt"));
}

absl::StatusOr<JobRun> RunPlain(BareTool& tool, const v1::Job& job, const RunOptions& options) {
  const absl::Time start = absl::Now();
  MLIRD_ASSIGN_OR_RETURN(JobRun run, tool.run(job, options));
  // A drop-in's streams cannot be had again, so its report has the crash located.
  if (run.result.has_crash() && !HasOutsideCause(run.exit) && run.exit.stop != Stop::kOutput &&
      !options.caller_descriptors && !run.was_probed &&
      CheckIsOptTool(tool, job, v1::CAPABILITY_PASS_REPRODUCERS).ok()) {
    // The crash is an answer even without its pass.
    LocateCrash(tool, job, absl::Now() - start, run).IgnoreError();
  }
  return run;
}

}  // namespace

void Question::Report(const google::protobuf::Message& message) const {
  Any packed;
  packed.PackFrom(message);
  on_extension(packed);
}

bool StandsInFor(v1::Capability capability) {
  return capability == v1::CAPABILITY_DIAGNOSTICS ||
         std::ranges::count(kSubjects, capability, &Subject::capability) > 0;
}

v1::Capability CapabilityOf(const RunOptions& options) {
  if (!options.task && options.probes.empty()) return v1::CAPABILITY_DIAGNOSTICS;
  const Subject* subject = FindSubject(options);
  return subject == nullptr ? v1::CAPABILITY_UNSPECIFIED : subject->capability;
}

absl::StatusOr<JobRun> RunThroughFlags(BareTool& tool, const v1::Job& job,
                                       const RunOptions& options) {
  const Subject* subject = FindSubject(options);
  if (subject != nullptr) {
    absl::Status able = CheckIsOptTool(tool, job, subject->capability);
    if (!able.ok() && subject->capability != v1::CAPABILITY_PASS_REPRODUCERS) return able;
    // A crash's report does without what a replay does not say.
    if (!able.ok()) return RunThroughFlags(tool, job, {.fresh_worker = options.fresh_worker});
  }
  std::optional<v1::Job> nested;
  if (!options.task) {
    MLIRD_ASSIGN_OR_RETURN(nested, WithNestedPipeline(tool, job));
  }
  std::vector<Any> kept;
  Question asked = {tool, nested ? *nested : job, options.on_extension};
  if (!asked.on_extension) asked.on_extension = [&](const Any& said) { kept.push_back(said); };

  MLIRD_ASSIGN_OR_RETURN(JobRun run, subject == nullptr
                                         ? RunPlain(tool, asked.job, options)
                                         : subject->answer(asked, *RequestOf(options)));
  const bool is_trace = subject != nullptr && RequestOf(options)->Is<v1::TraceOptions>();
  if (!job.streams().stock() && !is_trace) TakeOutDiagnostics(run.result);
  MLIRD_ASSIGN_OR_RETURN(const std::string corrected, ExplainWrongNames(tool, job, run.result));
  if (!corrected.empty() && CapabilityOf(options) == v1::CAPABILITY_CHECK) {
    v1::CheckPipelineResponse response;
    response.set_corrected_pipeline(corrected);
    asked.Report(response);
  }
  std::ranges::move(kept, std::back_inserter(run.extensions));
  return run;
}

}  // namespace mlird

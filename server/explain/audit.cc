#include "server/explain/audit.h"

#include "absl/strings/str_cat.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/wire/fields.h"
#include "mlird/internal/audit.pb.h"
#include "server/crashes/report/triage.h"
#include "server/explain/lower.h"

namespace mlird {
namespace {

using internal::AuditOptions;
using internal::AuditStep;

constexpr uint32_t kOtherFill = 0xA5;
// Falling addresses, and two shuffles.
constexpr uint32_t kScatters[] = {1, 2, 3};
constexpr absl::Duration kLeastPatience = absl::Seconds(20);
constexpr int kSlowdown = 100;

struct Trial {
  bool is_at_limit() const { return run.exit.stop != Stop::kNone; }

  AuditOptions options;
  JobRun run;
  // In the pipeline's order.
  std::map<std::tuple<uint32_t, bool, uint32_t, std::vector<uint32_t>>, AuditStep> steps;
  internal::AuditLack lack;
};

AuditOptions OnCheckedHeap() {
  AuditOptions options;
  options.mutable_heap();
  options.set_steps(true);
  return options;
}

v1::Finding AtCrash(const v1::Crash& crash) {
  v1::Finding finding;
  finding.set_pass_name(crash.enclosing_passes().empty() ? crash.pass_name()
                                                         : crash.enclosing_passes(0));
  finding.set_symbol(crash.op_symbol());
  finding.set_detail(crash.message());
  *finding.mutable_frames() = crash.frames();
  return finding;
}

std::string Messages(const v1::JobResult& result) {
  std::string text;
  for (const v1::Diagnostic& said : result.diagnostics()) {
    absl::StrAppend(&text, said.location().line(), ": ", said.message(), "\n");
    for (const v1::Diagnostic& note : said.notes()) absl::StrAppend(&text, note.message(), "\n");
  }
  return text + result.error_output();
}

class Auditor {
 public:
  Auditor(JobRunner& runner, v1::Job job, v1::AuditResponse& response)
      : runner_(runner), job_(std::move(job)), response_(response) {
    absl::Duration limit = FromProto(job_.timeout());
    if (limit == absl::ZeroDuration()) limit = runner.limits().timeout;
    *job_.mutable_timeout() = ToProto(
        std::min(limit, kLeastPatience + kSlowdown * FromProto(response.result().run_time())));
  }

  absl::Status Run() {
    MLIRD_RETURN_IF_ERROR(CheckIr());
    MLIRD_ASSIGN_OR_RETURN(base_, Try(OnCheckedHeap()));
    if (base_.is_at_limit()) return NoteLimit(base_, "memory and determinism");
    response_.set_pass_runs(std::ranges::count_if(
        base_.steps, [](const auto& step) { return !step.second.pass_name().empty(); }));
    AuditOptions options = OnCheckedHeap();
    if (base_.lack.lacks_heap()) {
      response_.add_gaps(
          "Memory and addresses were not checked, since this compiler has a heap of its own; link "
          "it "
          "with mlird::worker.");
    } else {
      MLIRD_RETURN_IF_ERROR(CheckFreedMemory());
      options.mutable_heap()->set_fill(kOtherFill);
      MLIRD_RETURN_IF_ERROR(Contrast(options, v1::FINDING_KIND_UNINITIALIZED_MEMORY,
                                     "heap memory that was never written"));
      for (const uint32_t scatter : kScatters) {
        options = OnCheckedHeap();
        options.mutable_heap()->set_scatter(scatter);
        MLIRD_RETURN_IF_ERROR(Contrast(options, v1::FINDING_KIND_NONDETERMINISM, "addresses"));
      }
    }
    options = OnCheckedHeap();
    options.set_with_threads(true);
    return Contrast(options, v1::FINDING_KIND_NONDETERMINISM, "threads");
  }

 private:
  absl::StatusOr<Trial> Try(const AuditOptions& options) {
    Trial trial = {.options = options};
    MLIRD_ASSIGN_OR_RETURN(trial.run, runner_.Run(job_, WithProbe(v1::CAPABILITY_BLAME, options)));
    FillInCrash(trial.run);
    for (const google::protobuf::Any& said : trial.run.extensions) {
      if (internal::AuditLack lack; said.UnpackTo(&lack)) trial.lack.MergeFrom(lack);
      AuditStep step;
      if (!said.UnpackTo(&step) || step.position().empty()) continue;
      trial.steps[{step.position(0),
                   !step.pass_name().empty(),
                   step.pipeline_index(),
                   {step.position().begin(), step.position().end()}}] = step;
    }
    return trial;
  }

  bool Has(v1::FindingKind kind) const {
    return std::ranges::count(response_.findings(), kind, &v1::Finding::kind) > 0;
  }

  void Add(v1::FindingKind kind, const std::string& message, v1::Finding finding) {
    if (Has(kind)) return;
    finding.set_kind(kind);
    finding.set_message(message);
    *response_.add_findings() = std::move(finding);
  }

  absl::Status NoteLimit(const Trial& trial, const std::string& what) {
    response_.add_gaps(
        absl::StrCat("In the check of ", what, ", ", trial.run.result.crash().message(), "."));
    return absl::OkStatus();
  }

  absl::Status CheckIr() {
    AuditOptions options;
    options.set_check_ir(true);
    MLIRD_ASSIGN_OR_RETURN(const Trial trial, Try(options));
    for (const google::protobuf::Any& said : trial.run.extensions) {
      v1::Finding finding;
      if (!said.UnpackTo(&finding)) continue;
      const v1::FindingKind kind = finding.kind();
      Add(kind,
          kind == v1::FINDING_KIND_INVALID_IR
              ? "valid IR has become invalid"
              : "the IR is printed as text that does not parse back to the same",
          std::move(finding));
    }
    if (trial.is_at_limit()) return NoteLimit(trial, "the IR");
    if (trial.run.result.has_crash() && !response_.result().has_crash()) {
      Add(v1::FINDING_KIND_ROUND_TRIP, "the compiler dies when the IR is printed and parsed back",
          AtCrash(trial.run.result.crash()));
    }
    return absl::OkStatus();
  }

  absl::Status CheckFreedMemory() {
    AuditOptions options;
    options.mutable_heap()->set_poison(true);
    options.mutable_heap()->set_guard(true);
    MLIRD_ASSIGN_OR_RETURN(const Trial trial, Try(options));
    const ChildExit& exit = trial.run.exit;
    if (exit.record != nullptr && exit.record->failure == Failure::kFreedMemory) {
      v1::Finding finding = AtCrash(trial.run.result.crash());
      finding.clear_detail();
      Add(v1::FINDING_KIND_FREED_MEMORY, "heap memory is used after it was freed",
          std::move(finding));
      return absl::OkStatus();
    }
    if (!trial.lack.is_past_guard() && !trial.run.result.has_crash()) return absl::OkStatus();
    if (trial.lack.is_past_guard() || trial.is_at_limit()) {
      response_.add_gaps(
          "The job is too large to guard every block, so a use of freed memory shows only where it "
          "changes the result.");
    }
    options = OnCheckedHeap();
    options.mutable_heap()->set_poison(true);
    return Contrast(options, v1::FINDING_KIND_FREED_MEMORY, "heap memory that was freed");
  }

  // Runs the job with `options`, and blames `cause` if that does not give what the base gave.
  absl::Status Contrast(const AuditOptions& options, v1::FindingKind kind,
                        const std::string& cause) {
    if (is_unsteady_ || Has(kind)) return absl::OkStatus();
    MLIRD_ASSIGN_OR_RETURN(const Trial other, Try(options));
    if (other.is_at_limit()) return NoteLimit(other, cause);
    MLIRD_ASSIGN_OR_RETURN(std::optional<v1::Finding> finding, FindParting(other));
    if (!finding) return absl::OkStatus();

    MLIRD_ASSIGN_OR_RETURN(const Trial control, Try(base_.options));
    MLIRD_ASSIGN_OR_RETURN(std::optional<v1::Finding> by_chance, FindParting(control));
    is_unsteady_ = by_chance.has_value();
    if (is_unsteady_) {
      Add(v1::FINDING_KIND_NONDETERMINISM, "the result differs from run to run",
          *std::move(by_chance));
    } else {
      Add(kind, "the result depends on " + cause, *std::move(finding));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::optional<v1::Finding>> FindParting(const Trial& other) {
    const v1::JobResult& one = base_.run.result;
    const v1::JobResult& two = other.run.result;
    // Threads may speak in any order, and may have gone on with other ops where one has failed.
    const bool hears = !other.options.with_threads() && !PrintsMeasurements(job_);
    for (const auto& [place, step] : base_.steps) {
      const auto twin = other.steps.find(place);
      if (twin == other.steps.end()) continue;
      const bool is_same_ir = step.ir_hash() == twin->second.ir_hash();
      if (is_same_ir && (!hears || step.said_hash() == twin->second.said_hash())) continue;
      v1::Finding finding;
      finding.set_pass_name(step.pass_name());
      finding.set_symbol(step.symbol());
      if (is_same_ir) {
        finding.set_detail(DifferenceOf(one, two, hears));
      } else {
        MLIRD_ASSIGN_OR_RETURN(const std::string first, TextOf(step, base_.options));
        MLIRD_ASSIGN_OR_RETURN(const std::string second, TextOf(step, other.options));
        if (first != second) finding.set_detail(ValidUtf8(FirstDifference(first, second)));
      }
      return finding;
    }
    if (one.has_crash() != two.has_crash()) return AtCrash((one.has_crash() ? one : two).crash());
    v1::Finding finding;
    if (!one.has_crash()) finding.set_detail(DifferenceOf(one, two, hears));
    return finding.detail().empty() ? std::nullopt : std::optional(finding);
  }

  // Empty if there is none.
  std::string DifferenceOf(const v1::JobResult& one, const v1::JobResult& two, bool hears) const {
    const auto text = [&](const v1::JobResult& result) {
      std::string all = hears ? Messages(result) + "\n" + result.output() : "";
      for (const v1::File& file : result.files())
        absl::StrAppend(&all, hears ? file.contents() : "");
      return absl::StrCat(all, "\nexit code ", result.exit_code());
    };
    return text(one) == text(two) ? "" : ValidUtf8(FirstDifference(text(one), text(two)));
  }

  absl::StatusOr<std::string> TextOf(const AuditStep& step, AuditOptions options) {
    *options.mutable_show() = step.position();
    MLIRD_ASSIGN_OR_RETURN(const Trial trial, Try(options));
    for (const auto& [place, other] : trial.steps) {
      if (!other.text().empty()) return other.text();
    }
    return "(the pass fails)";
  }

  JobRunner& runner_;
  v1::Job job_;
  v1::AuditResponse& response_;
  Trial base_;
  // Two runs under equal conditions differ, so nothing can be learned from changing those.
  bool is_unsteady_ = false;
};

}  // namespace

absl::Status Audit(Engine& engine, const Call& call, const v1::AuditRequest& request,
                   v1::AuditResponse& response) {
  const v1::Job& job = request.job();
  if (job.has_open() || ToolOfJob(job) == Tool::kRunner) {
    return absl::InvalidArgumentError("only a compile that can run sealed can be audited");
  }
  const auto work = [&](JobRunner& runner, RunInFull run_in_full) -> absl::StatusOr<JobRun> {
    if (const absl::Status able = runner.Require(v1::CAPABILITY_BLAME); !able.ok()) {
      return absl::Status(able.code(),
                          absl::StrCat("an audit needs what `blame` needs, and ", able.message()));
    }
    MLIRD_ASSIGN_OR_RETURN(JobRun run, run_in_full(job));
    *response.mutable_result() = run.result;
    if (run.result.needs_input() || run.exit.stop != Stop::kNone || HasOutsideCause(run.exit))
      return run;
    v1::Job again = job;
    again.clear_lower();
    if (!run.result.lowered_pipeline().empty()) SetPipeline(run.result.lowered_pipeline(), again);
    MLIRD_RETURN_IF_ERROR(Auditor(runner, std::move(again), response).Run());
    return run;
  };
  return engine.Run(job, call, {.purpose = Purpose::kInspect, .work = work}).status();
}

}  // namespace mlird

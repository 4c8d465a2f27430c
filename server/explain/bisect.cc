#include "server/explain/bisect.h"

#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/status_macros.h"
#include "lib/job/notes.h"
#include "lib/wire/fields.h"
#include "server/explain/bisect/reference.h"
#include "server/explain/bisect/shrink.h"
#include "server/explain/lower/plan.h"

namespace mlird {
namespace {

constexpr Tolerance kDefaultTolerance = {.relative = 1e-4, .absolute = 1e-6};
constexpr absl::Duration kDefaultBudget = absl::Minutes(5);
constexpr size_t kMaxSkipped = 16;
// A program that seems to hang gets this much more time before a pass is blamed for it.
constexpr int kSecondChance = 4;

// The result is right after `right` steps of some kind, and wrong after `wrong`.
struct Range {
  bool is_narrow() const { return wrong == right + 1; }

  uint64_t right = 0;
  uint64_t wrong = 0;
};

// Whether the result is wrong after so many steps. Nothing if it cannot be run there.
using Question = absl::FunctionRef<std::optional<bool>(uint64_t steps)>;

Range Narrow(Range range, Question is_wrong) {
  std::set<uint64_t> skipped;
  while (skipped.size() < kMaxSkipped) {
    const uint64_t middle = std::midpoint(range.right, range.wrong + 1);
    uint64_t steps = middle;
    while (skipped.contains(steps)) ++steps;
    if (steps >= range.wrong) {
      for (steps = middle - 1; skipped.contains(steps);) --steps;
    }
    if (steps <= range.right) break;
    if (const std::optional<bool> answer = is_wrong(steps)) {
      (*answer ? range.wrong : range.right) = steps;
    } else {
      skipped.insert(steps);
    }
  }
  return range;
}

class Bisector {
 public:
  Bisector(Lab& lab, const Program& first, std::function<void(std::string)> on_progress,
           v1::BisectResponse& response)
      : lab_(lab),
        first_(first),
        plan_(UsersPasses(first.job.pipeline())),
        on_progress_(std::move(on_progress)),
        response_(response) {}

  void Run() {
    on_progress_("running the reference");
    const bool has_reference = FindReference(lab_, input(), response_);
    NoteSharedPasses();
    if (!has_reference) return;
    std::optional<Observation> last =
        first_.is_made() ? lab_.Observe(first_) : AfterPasses(plan_.size());
    if (last && last->run().result().outcome() == v1::OUTCOME_TIMED_OUT) {
      const absl::Duration usual = std::exchange(lab_.patience, kSecondChance * lab_.patience);
      last = lab_.Observe(last->program);
      if (last && !last->ends_well()) lab_.patience = usual;
    }
    const std::optional<bool> is_wrong = IsWrong(last);
    if (!is_wrong) return CannotRun(last);
    if (!*is_wrong) return;
    Tell(*last);
    if (plan_.empty()) {
      response_.mutable_result()->set_outcome(v1::OUTCOME_PROGRAM_FAILED);
      return response_.set_differs_from_itself(true);
    }

    const Range range = Narrow({0, plan_.size()}, [&](uint64_t count) {
      on_progress_(
          absl::StrCat("running the program after ", count, " of ", plan_.size(), " passes"));
      const std::optional<Observation> seen = AfterPasses(count);
      const std::optional<bool> answer = IsWrong(seen);
      if (answer.value_or(false)) Tell(*seen);
      return answer;
    });
    guilty().set_pipeline_index(range.wrong - 1);
    guilty().set_pass_name(ValidUtf8(plan_[range.wrong - 1].pass.name));
    guilty().set_pipeline(ValidUtf8(PrintPlan({plan_[range.wrong - 1]})));
    if (range.is_narrow()) return LookInside();
    std::vector<std::string> names;
    for (size_t i = range.right; i + 1 < range.wrong; ++i) names.push_back(plan_[i].pass.name);
    response_.add_caveats(
        ValidUtf8(absl::StrCat("The IR before that pass cannot be run, so it may also be ",
                               absl::StrJoin(names, " or "), ".")));
  }

  std::string FirstPasses(size_t count) const {
    return PrintPlan({plan_.begin(), plan_.begin() + static_cast<ptrdiff_t>(count)});
  }

 private:
  const std::string& input() const { return first_.job.input(); }
  v1::GuiltyPass& guilty() { return *response_.mutable_guilty(); }

  std::optional<Observation> AfterPasses(size_t count) {
    const v1::Job job = lab_.JobFor(input(), FirstPasses(count));
    const std::optional<JobRun> run = lab_.Apply(job);
    if (auto seen = run ? lab_.Observe(run->result.output()) : std::nullopt) return seen;
    // Not every dialect can read its own bytecode.
    const std::string pipeline = lab_.Lower(job);
    if (pipeline.empty()) return std::nullopt;
    return lab_.Observe(lab_.JobFor(input(), pipeline), Lab::Build::kAsItIs);
  }

  // A program that does not link tells nothing.
  std::optional<bool> IsWrong(const std::optional<Observation>& seen) const {
    if (!seen || !seen->run().result().program_started()) return std::nullopt;
    return lab_.Differs(*seen).has_value();
  }

  void CannotRun(const std::optional<Observation>& seen) {
    v1::JobResult& result = *response_.mutable_result();
    if (seen) result = seen->run().result();
    result.set_outcome(v1::OUTCOME_FAILED);
    AddDiagnostic(v1::SEVERITY_ERROR,
                  "what the pipeline leaves cannot be run; 'mlird run' with it says why", result);
  }

  void Tell(const Observation& wrong) {
    const Difference difference = *lab_.Differs(wrong);
    response_.set_difference(difference.sentence);
    response_.set_detail(difference.detail);
  }

  void NoteSharedPasses() {
    if (response_.reference_pipeline().empty()) return;
    for (const PlannedPass& planned : UsersPasses(response_.reference_pipeline())) {
      const std::string& name = planned.pass.name;
      if (std::ranges::any_of(plan_,
                              [&](const PlannedPass& own) { return own.pass.name == name; }) &&
          std::ranges::count(response_.shared_passes(), name) == 0) {
        response_.add_shared_passes(ValidUtf8(name));
      }
    }
  }

  std::optional<JobRun> Cut(const internal::PassCut& cut) {
    return lab_.Apply(lab_.JobFor(before_, guilty().pipeline()),
                      WithProbe(v1::CAPABILITY_WHY, cut));
  }

  internal::CutReport ReportOf(const internal::PassCut& cut) {
    const std::optional<JobRun> run = Cut(cut);
    const auto report = run ? LastReported<internal::CutReport>(*run) : std::nullopt;
    return report.value_or(internal::CutReport());
  }

  // The first of `count` steps of the guilty pass after which the result is wrong, counted from 1.
  std::optional<uint64_t> FindStep(uint64_t count, const char* what,
                                   absl::FunctionRef<void(uint64_t, internal::PassCut&)> limit) {
    const auto is_wrong = [&](uint64_t steps) -> std::optional<bool> {
      on_progress_(absl::StrCat("running the program after ", steps, " of ", count, " ", what,
                                " in ", guilty().pass_name()));
      internal::PassCut cut;
      limit(steps, cut);
      const std::optional<JobRun> run = Cut(cut);
      if (!run) return std::nullopt;
      return IsWrong(lab_.Observe(run->result.output()));
    };
    if (count == 0 || is_wrong(0) != false) return std::nullopt;
    const Range range = Narrow({0, count}, is_wrong);
    // The pass may be wrong only with threads, and a cut has none.
    if (!range.is_narrow() || (range.wrong == count && is_wrong(count) != true))
      return std::nullopt;
    return range.wrong;
  }

  void LookInside() {
    std::optional<JobRun> run =
        lab_.Apply(lab_.JobFor(input(), FirstPasses(guilty().pipeline_index())));
    if (!run) return;
    before_ = std::move(*run->result.mutable_output());
    const internal::CutReport whole = ReportOf({});
    const auto& functions = whole.changed_functions();

    internal::PassCut before;
    internal::PassCut after;
    if (const auto rewrite = FindStep(whole.rewrites(), "rewrites",
                                      [](uint64_t count, auto& cut) { cut.set_rewrites(count); })) {
      before.set_rewrites(*rewrite - 1);
      after.set_rewrites(*rewrite);
      guilty().MergeFrom(ReportOf(after).rewrite());
    } else {
      const auto function =
          functions.size() == 1
              ? 1
              : FindStep(functions.size(), "functions",
                         [](uint64_t count, auto& cut) { cut.set_functions(count); });
      if (function) guilty().set_symbol(functions[*function - 1]);
      before.set_functions(0);
    }
    if (guilty().symbol().empty()) return;
    before.set_show(guilty().symbol());
    after.set_show(guilty().symbol());
    guilty().set_before(ReportOf(before).shown());
    guilty().set_after(ReportOf(after).shown());
  }

  Lab& lab_;
  const Program& first_;
  const Plan plan_;
  const std::function<void(std::string)> on_progress_;
  v1::BisectResponse& response_;
  // The module that the guilty pass gets.
  std::string before_;
};

}  // namespace

absl::Status Bisect(Engine& engine, const Call& call, const v1::BisectRequest& request,
                    const std::function<void(const v1::BisectResponse&)>& send) {
  v1::Job job = request.job();
  MLIRD_RETURN_IF_ERROR(PrepareForRun(engine, request.call(), job));
  Tolerance tolerance = kDefaultTolerance;
  if (request.has_tolerance()) tolerance.relative = request.tolerance();
  if (request.has_absolute_tolerance()) tolerance.absolute = request.absolute_tolerance();
  const absl::Duration budget = request.has_budget() ? FromProto(request.budget()) : kDefaultBudget;
  if (!(tolerance.relative >= 0 && tolerance.absolute >= 0) || budget <= absl::ZeroDuration()) {
    return absl::InvalidArgumentError(
        "a tolerance cannot be negative, and the budget has to be above zero");
  }
  const internal::ProgramOptions options = OptionsFor(request.call());
  const auto on_progress = [&](std::string text) {
    v1::BisectResponse progress;
    progress.set_progress(std::move(text));
    send(progress);
  };

  v1::BisectResponse response;
  const auto work = [&](JobRunner& runner, RunInFull run_in_full) -> absl::StatusOr<JobRun> {
    const absl::Time start = absl::Now();
    if (job.has_input_blob()) {
      MLIRD_ASSIGN_OR_RETURN(*job.mutable_input(), runner.Read(job.input_blob()));
      job.clear_input_blob();
    }
    MLIRD_ASSIGN_OR_RETURN(JobRun compile, run_in_full(job));
    MLIRD_ASSIGN_OR_RETURN(const Program first, ToProgram(job, options, std::move(compile)));
    *response.mutable_result() = first.result;
    if (first.result.outcome() != v1::OUTCOME_OK) return JobRun{.result = first.result};
    response.mutable_result()->clear_stock_command();

    Lab lab(runner, first, absl::Now() - start, request.call(), tolerance);
    Bisector bisector(lab, first, on_progress, response);
    bisector.Run();
    if (request.reduce() && response.has_guilty()) {
      ShrinkProgram(lab, job.input(), bisector.FirstPasses(response.guilty().pipeline_index()),
                    absl::Now() + std::min(budget, runner.limits().timeout), on_progress, response);
    }
    MLIRD_RETURN_IF_ERROR(lab.status());
    response.set_runs(lab.runs());
    *response.mutable_elapsed() = ToProto(absl::Now() - start);
    return JobRun{.result = response.result()};
  };
  MLIRD_RETURN_IF_ERROR(
      engine.Run(job, call, {Purpose::kInspect, WithProbe(v1::CAPABILITY_EMIT, options), work})
          .status());
  send(response);
  return absl::OkStatus();
}

}  // namespace mlird

#include "server/explain/bisect/shrink.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "lib/base/text.h"
#include "lib/job/back_end.h"
#include "lib/wire/fields.h"
#include "server/crashes/reduce/steps.h"
#include "server/explain/lower/plan.h"

namespace mlird {
namespace {

using Build = Lab::Build;

constexpr char kAddedMain[] = "mlird_main";
// MLIR's own checks know each dimension's bounds, and those of the object only a whole block's.
constexpr char kMlirChecks[] = "lower-affine,generate-runtime-verification";
constexpr absl::Duration kLeastPatience = absl::Milliseconds(50);
constexpr int kSlowdown = 5;
constexpr int kHangSeconds = 10;

// Every word that the program prints has to be among these.
std::string CheckLines(const std::string& printed) {
  std::string lines;
  const std::string masked = ValidUtf8(Masked(printed));
  for (absl::string_view line : absl::StrSplit(masked, '\n', absl::SkipWhitespace())) {
    line = absl::StripAsciiWhitespace(line);
    absl::StrAppend(&lines, absl::StrContains(line, kMask) ? "// CHECK: " : "// CHECK{LITERAL}: ",
                    absl::StrReplaceAll(line, {{kMask, "{{.*}}"}}), "\n");
  }
  return lines.empty() ? "// CHECK-NOT: {{.}}\n" : lines;
}

// Those checks do not see empty lines.
bool DiffersVisibly(const v1::JobResult& right, const v1::JobResult& other,
                    const Tolerance& tolerance) {
  const auto visible = [](const v1::JobResult& result) {
    v1::RunResponse run;
    run.mutable_result()->set_outcome(result.outcome());
    run.mutable_result()->set_output(
        absl::StrJoin(absl::StrSplit(result.output(), '\n', absl::SkipWhitespace()), "\n"));
    return run;
  };
  return Compare(visible(right), visible(other), tolerance).has_value();
}

class Shrinker {
 public:
  Shrinker(Lab& lab, v1::BisectResponse& response) : lab_(lab), response_(response) {}

  // The module before the guilty pass, with an entry that the stock runner can call.
  std::optional<std::string> Begin(const std::string& input, const std::string& earlier) {
    RunOptions options;
    entry_ = lab_.entry().name();
    if (!lab_.entry().arguments().empty() || !lab_.entry().results().empty()) {
      internal::AddMain wanted;
      wanted.set_name(entry_ = kAddedMain);
      *wanted.mutable_call() = lab_.call();
      *wanted.mutable_entry() = lab_.entry();
      options = WithProbe(v1::CAPABILITY_EMIT, wanted);
    }
    std::optional<JobRun> run = lab_.Apply(lab_.JobFor(input, earlier), options);
    if (!run) return Fail("this toolchain cannot add a function that makes the call");
    const std::string& module = run->result.output();
    lab_.SetEntry(entry_);

    plain_ = lab_.Lower(lab_.JobFor(module, PrintPlan({})));
    guilty_ = lab_.Lower(lab_.JobFor(module, response_.guilty().pipeline()));
    if (plain_.empty() || guilty_.empty()) return Fail("the program cannot be lowered on its own");
    const std::optional<Observation> wrong =
        lab_.Observe(lab_.JobFor(module, guilty_), Build::kAsItIs);
    if (wrong) ending_ = wrong->run().result().outcome();
    for (const std::string& pipeline : {lab_.Lower(lab_.JobFor(module, kMlirChecks)), plain_}) {
      checked_ = pipeline;
      if (!pipeline.empty() && Meets(module)) return module;
    }
    return Fail(
        "before that pass, the program goes out of bounds or reads uninitialised memory, or the "
        "difference is gone once its inputs are constants");
  }

  bool Meets(const std::string& module) {
    lab_.patience = quick_;
    const auto right = lab_.Observe(lab_.JobFor(module, checked_), Build::kChecked);
    if (!right || !right->ends_well() || right->program.entry.signature() != "() -> ()")
      return false;
    const absl::Duration quick =
        kLeastPatience + kSlowdown * FromProto(right->run().result().run_time());
    if (ending_ == v1::OUTCOME_TIMED_OUT) lab_.patience = patience_;
    const auto wrong = lab_.Observe(lab_.JobFor(module, guilty_), Build::kAsItIs);
    if (!wrong || wrong->run().result().outcome() != ending_ || IsLike(*right, wrong)) return false;
    if (!IsLike(*right, lab_.Observe(right->program, kOtherFill))) return false;
    // What is undefined in other ways, such as a shift by too much, seldom survives optimizing.
    v1::Job optimized = lab_.JobFor(module, plain_);
    optimized.set_optimization_level(optimized.optimization_level() == 0 ? 1 : 0);
    if (!IsLike(*right, lab_.Observe(std::move(optimized), Build::kPlain))) return false;
    quick_ = quick;
    return true;
  }

  // The test, if it fails under the stock tools.
  std::optional<std::string> MakeTest(const std::string& module) {
    lab_.patience = kSlowdown * patience_;
    const std::optional<Observation> reference =
        lab_.Observe(lab_.JobFor(module, plain_), Build::kPlain);
    if (!reference || !reference->ends_well()) return std::nullopt;
    const v1::JobResult& right = reference->run().result();
    const std::optional<JobRun> plain = RunAsStock(module, plain_);
    const std::optional<JobRun> wrong = RunAsStock(module, guilty_);
    if (!plain || !wrong || !DiffersVisibly(right, wrong->result, lab_.tolerance()))
      return std::nullopt;

    const std::string& name = response_.guilty().pass_name();
    const std::string preface =
        DiffersVisibly(right, plain->result, lab_.tolerance())
            ? absl::StrCat(
                  "Without ", name,
                  " the checks fail too, as where the lowering applies the same wrong fold.")
            : absl::StrCat("The checks pass if ", name, " is left out, as in ", plain_);
    const auto words = [](const std::vector<std::string>& list) {
      return absl::StrReplaceAll(OneLine(ShellJoin(list)), {{"%", "%%"}});
    };
    const bool hangs = wrong->result.outcome() == v1::OUTCOME_TIMED_OUT;
    return absl::StrCat(
        "// ", OneLine(preface), "\n// RUN: ", words({compile_[0]}), " %s ",
        words({compile_.begin() + kPipelineArgument, compile_.end()}), " | ",
        hangs ? absl::StrCat("timeout ", kHangSeconds, " ") : "", words(Runner()),
        " > %t\n// RUN: FileCheck %s --input-file=%t --allow-empty --match-full-lines "
        "--implicit-check-not='{{[^[:space:]]}}'\n\n",
        CheckLines(right.output()), "\n", module);
  }

  std::nullopt_t Fail(const char* why) {
    response_.add_caveats(absl::StrCat("No test was made: ", why, "."));
    return std::nullopt;
  }

 private:
  bool IsLike(const Observation& right, const std::optional<Observation>& other) const {
    return other && !DiffersVisibly(right.run().result(), other->run().result(), lab_.tolerance());
  }

  std::vector<std::string> Runner() const {
    return RunnerCommand(entry_, lab_.call(), lab_.reference().execution.started);
  }

  std::optional<JobRun> RunAsStock(const std::string& module, const std::string& pipeline) {
    v1::Job job = lab_.JobFor(module, pipeline);
    CopyBackEnd({}, job);
    absl::StatusOr<JobRun> lowered = lab_.runner().Run(job);
    if (!lowered.ok() || lowered->result.outcome() != v1::OUTCOME_OK) return std::nullopt;
    compile_ = lowered->arguments;

    v1::Job run;
    for (const std::string& word : Runner()) run.add_command(word);
    run.set_input(std::move(*lowered->result.mutable_output()));
    // This runner generates its code within that time.
    *run.mutable_timeout() =
        ToProto(std::min(lab_.runner().limits().timeout, kSlowdown * patience_));
    run.set_memory_limit_bytes(job.memory_limit_bytes());
    const auto& libraries = lab_.call().shared_libraries();
    absl::StatusOr<JobRun> ran = lab_.runner().Run(
        run, {.own_worker = true, .libraries = {libraries.begin(), libraries.end()}});
    return ran.ok() ? std::optional(*std::move(ran)) : std::nullopt;
  }

  Lab& lab_;
  v1::BisectResponse& response_;
  const absl::Duration patience_ = lab_.patience;
  // Many candidates loop for ever. To take one for such by mistake costs only that candidate.
  absl::Duration quick_ = kSlowdown * patience_;
  std::string entry_;
  // Whole lowerings: without the guilty pass, the same with checks, and with that pass.
  std::string plain_;
  std::string checked_;
  std::string guilty_;
  v1::Outcome ending_ = v1::OUTCOME_UNSPECIFIED;
  // The stock command that RunAsStock() last compiled with.
  std::vector<std::string> compile_;
};

}  // namespace

void ShrinkProgram(Lab& lab, const std::string& input, const std::string& earlier,
                   absl::Time deadline, const std::function<void(std::string)>& on_progress,
                   v1::BisectResponse& response) {
  Shrinker shrinker(lab, response);
  std::optional<std::string> module = shrinker.Begin(input, earlier);
  if (!module) return;
  const v1::Job job = lab.JobFor("", "");
  Case start = {.flags = {job.flags().begin(), job.flags().end()},
                .input = *std::move(module),
                .settings = job};
  const Limits& limits = lab.runner().limits();
  response.set_original_ops(CountOps(lab.runner(), limits, start));

  const auto meets = [&](const Case& candidate) -> absl::StatusOr<bool> {
    const bool is_met = shrinker.Meets(candidate.input);
    if (!lab.status().ok()) return lab.status();
    return is_met;
  };
  std::optional<Search> search;
  const auto on_trial = [&](bool /*gained*/) {
    on_progress(absl::StrCat("shrinking; ", search->point().ops, " ops are left"));
  };
  search.emplace(
      Search::Terms{.meets = meets, .deadline = deadline, .on_trial = on_trial, .is_program = true},
      Search::Point{std::move(start), response.original_ops()});
  for (std::optional<uint64_t> gains; gains != search->gains() && !search->IsOver();) {
    gains = search->gains();
    ShrinkModule(lab.runner(), limits, *search);
  }
  if (search->IsOver())
    response.add_caveats("The time ran out, so the test may be larger than it need be.");

  do {
    if (IsBinary(search->best().input)) break;
    if (std::optional<std::string> test = shrinker.MakeTest(search->best().input)) {
      response.set_reduced(*std::move(test));
      response.set_reduced_ops(search->point().ops);
      return;
    }
  } while (search->Retreat());
  shrinker.Fail("the difference does not show in what the program prints under the stock runner");
}

}  // namespace mlird

// Reproducers are made by replay, after the failure, so that a job that succeeds pays nothing.

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/job/back_end.h"
#include "lib/pipeline/syntax.h"
#include "lib/report/crash_text.h"
#include "lib/wire/fields.h"
#include "mlird/internal/replay.pb.h"
#include "server/crashes/report/inner_case.h"
#include "server/crashes/report/site.h"
#include "server/crashes/report/triage.h"
#include "server/crashes/report/weights.h"

namespace mlird {
namespace {

// They change what is printed, and a snapshot has to hold all of the IR.
const LazyRE2 kPrintFlag = {.pattern_ =
                                "mlir-(print|elide|pretty|use-nameloc).*|emit-bytecode.*|elide-.*"};
// They refer to the text of the input, which a snapshot has lost.
const LazyRE2 kTextFlag = {
    .pattern_ = "split-input-file|output-split-marker|verify-diagnostics|run-reproducer"};
const LazyRE2 kSplitFlag = {.pattern_ = "split-input-file|output-split-marker"};
const LazyRE2 kVerifyFlag = {.pattern_ = "verify-diagnostics"};

Case Without(Case failing, const RE2& flags) {
  std::erase_if(failing.flags, [&](const std::string& flag) {
    return RE2::FullMatch(std::string(FlagName(flag)), flags);
  });
  return failing;
}

// Makes a crash of a run that only reported an error.
void FillInError(JobRun& run) {
  const auto& diagnostics = run.result.diagnostics();
  const auto error = std::ranges::find(diagnostics, v1::SEVERITY_ERROR, &v1::Diagnostic::severity);
  v1::Crash& crash = *run.result.mutable_crash();
  crash.set_kind(v1::CRASH_KIND_ERROR);
  crash.set_message(error == diagnostics.end() ? "the compiler reported failure"
                                               : error->message());
  FillInCrash(run);
}

// The signatures that have been seen in a newly started worker, which has another address layout
// than the usual one. Starting one takes longer than the rest of a report, so it is done once for
// a bug.
class ConfirmedBugs {
 public:
  bool Has(const std::string& signature) {
    const absl::MutexLock lock(&mutex_);
    return signatures_.contains(signature);
  }

  void Add(const std::string& signature) {
    constexpr size_t kMaxSignatures = 1000;
    const absl::MutexLock lock(&mutex_);
    if (signatures_.size() == kMaxSignatures) signatures_.clear();
    signatures_.insert(signature);
  }

 private:
  absl::Mutex mutex_;
  std::set<std::string> signatures_ ABSL_GUARDED_BY(mutex_);
};

[[clang::no_destroy]] ConfirmedBugs confirmed_bugs;

// Makes and verifies the reproducers of one failure.
class Examiner {
 public:
  // `run` is that of the job, and has ended just now.
  Examiner(JobRunner& runner, Case whole, const JobRun& run)
      : runner_(runner),
        whole_(std::move(whole)),
        timeout_(run.exit.limits.timeout),
        is_error_(run.result.outcome() == v1::OUTCOME_FAILED),
        is_hang_(run.exit.stop == Stop::kTime),
        was_stopped_(run.exit.stop != Stop::kNone) {
    const absl::Duration run_time = FromProto(run.result.run_time()) + run.spared_time;
    // Some is left for ending the last replay, and for the answer's way to the caller.
    deadline_ =
        absl::Now() - run_time + 3 * timeout_ - std::max(timeout_ / 4, absl::Milliseconds(50));
    // A replay can be without threads, and on a busier machine.
    if (is_hang_) return;
    timeout_ = std::min(timeout_, absl::Seconds(10) + 20 * run_time);
    deadline_ = std::min(deadline_, absl::Now() + absl::Seconds(30) + 20 * run_time);
  }

  // The job itself left no flight record, since it returned.
  absl::StatusOr<JobRun> LocateError() { return Replay(whole_, timeout_); }

  // For a drop-in's job on a compiler without probes, whose streams could not be had again.
  void LocatePass(JobRun& run) {
    const absl::StatusOr<JobRun> replay = Replay(whole_, is_hang_ ? timeout_ / 3 : timeout_);
    if (!replay.ok() || replay->result.outcome() != run.result.outcome() ||
        replay->exit.record == nullptr || run.exit.record == nullptr) {
      return;
    }
    std::ranges::copy(replay->exit.record->steps, run.exit.record->steps);
    run.exit.record->part = replay->exit.record->part;
    FillInCrash(run);
  }

  // `failed` is a described run of the whole case.
  void AddReproducers(const JobRun& failed, v1::Crash& crash) {
    crash_ = &failed.result.crash();
    if (failed.exit.record != nullptr) {
      steps_ = FindSite(failed).steps;
      part_ = failed.exit.record->part;
    }
    // The translation needs no code generator after it.
    if (FailedIn(StepKind::kTranslate) && whole_.settings.emit() >= v1::EMIT_LLVM) {
      CopyBackEnd({}, whole_.settings);
      whole_.settings.set_emit(v1::EMIT_LLVM);
    }
    std::optional<v1::Reproducer> light = TryWithoutWeights();
    if (whole_.input_blob && whole_.keeps_output) {
      crash.mutable_reproducer()->set_description("the input's weights are what is too large");
      return;
    }
    if (const absl::Status read = ReadBlobs(runner_, whole_); !read.ok()) {
      crash.mutable_reproducer()->set_description(
          absl::StrCat("the failure needs the input's weights; ", read.message()));
      return;
    }
    std::optional<v1::Reproducer> smaller = IsHeavy() ? std::nullopt : FindSmaller();
    v1::Reproducer whole = light ? *std::move(light) : VerifyWhole(smaller.has_value());
    if (smaller) *crash.mutable_whole_reproducer() = whole;
    *crash.mutable_reproducer() = smaller ? *std::move(smaller) : std::move(whole);
  }

 private:
  absl::StatusOr<JobRun> Run(const Case& failing, absl::Duration timeout,
                             const RunOptions& options) {
    timeout = std::min(timeout, deadline_ - absl::Now());
    if (timeout < absl::Milliseconds(1)) return absl::DeadlineExceededError("no time was left");
    v1::Job job = ToJob(failing);
    *job.mutable_timeout() = ToProto(timeout);
    return runner_.Run(job, options);
  }

  absl::StatusOr<JobRun> Replay(const Case& failing, absl::Duration timeout, bool fresh = false) {
    RunOptions options = {.fresh_worker = fresh};
    if (is_error_) {
      internal::ReplayRequest request;
      request.set_stop_at_failure(true);
      options.probes.emplace_back().PackFrom(request);
    }
    MLIRD_ASSIGN_OR_RETURN(JobRun run, Run(failing, timeout, options));
    if (is_error_ && run.result.outcome() == v1::OUTCOME_FAILED) {
      FillInError(run);
    } else {
      FillInCrash(run);
    }
    return run;
  }

  // Replays the very file and command that the user gets.
  v1::Reproducer Verify(Case failing, const std::string& description, absl::Duration timeout) {
    v1::Reproducer reproducer = ToReproducer(failing);
    failing.input = reproducer.contents();
    const bool fresh = !is_hang_ && !is_error_ && !confirmed_bugs.Has(crash_->signature());
    const absl::StatusOr<JobRun> run = Replay(failing, timeout, fresh);
    std::string why_not;
    if (!run.ok()) {
      why_not = absl::StrCat("it was not replayed: ", run.status().message());
    } else if (!run->result.has_crash()) {
      why_not = run->result.outcome() == v1::OUTCOME_OK ? "a replay succeeded"
                                                        : "a replay only reported an error";
      why_not += ", so the failure may rest on timing, addresses or the environment";
    } else if (run->result.crash().signature() != crash_->signature() ||
               run->result.crash().pass_name() != crash_->pass_name()) {
      why_not = "a replay failed in another way: " + run->result.crash().signature();
    }
    reproducer.set_verified(why_not.empty());
    reproducer.set_description(
        ValidUtf8(why_not.empty() ? description : absl::StrCat(description, "; ", why_not)));
    if (fresh && reproducer.verified()) confirmed_bugs.Add(crash_->signature());
    return reproducer;
  }

  // Under a shorter limit, what is only slow would pass for the hang.
  bool HasTimeForCandidate() const { return !is_hang_ || deadline_ - absl::Now() >= timeout_; }

  std::optional<v1::Reproducer> Try(const Case& candidate, const std::string& description) {
    if (!HasTimeForCandidate()) return std::nullopt;
    v1::Reproducer reproducer = Verify(candidate, description, timeout_);
    if (!reproducer.verified()) return std::nullopt;
    return reproducer;
  }

  // If that fails in the same way, it is the whole case from then on.
  std::optional<v1::Reproducer> TryWithoutWeights() {
    if (FailedIn(StepKind::kParse)) return std::nullopt;
    std::optional<Case> light = WithoutWeights(runner_, Without(whole_, *kPrintFlag));
    if (!light) return std::nullopt;
    light->flags = whole_.flags;
    std::optional<v1::Reproducer> found = Try(*light, "the whole job, without its weights");
    if (found) whole_ = *std::move(light);
    return found;
  }

  // As text, bytecode's weights take twice the room, and each snapshot has them again.
  bool IsHeavy() const { return IsBinary(whole_.input) && whole_.input.size() > 16 * kMiB; }

  // The last snapshot at each level.
  std::map<uint32_t, internal::Snapshot> TakeSnapshots(internal::ReplayRequest request) {
    std::map<uint32_t, internal::Snapshot> snapshots;
    if (!HasTimeForCandidate()) return snapshots;
    request.set_part(part_);
    RunOptions options = {.on_extension = [&](const google::protobuf::Any& extension) {
      internal::Snapshot snapshot;
      if (extension.UnpackTo(&snapshot)) snapshots[snapshot.level()].Swap(&snapshot);
    }};
    options.probes.emplace_back().PackFrom(request);
    Case failing = Without(whole_, *kPrintFlag);
    if (!request.passes().empty()) failing.flags.emplace_back("--mlir-disable-threading");
    // The time for one candidate is kept back.
    Run(failing, is_hang_ ? deadline_ - absl::Now() - timeout_ : timeout_, options).IgnoreError();
    return snapshots;
  }

  Case WithInput(std::string ir, std::string pipeline) const {
    Case failing = Without(whole_, *kTextFlag);
    if (crash_->stage() != v1::STAGE_PRINT) failing = Without(std::move(failing), *kPrintFlag);
    failing.input = std::move(ir);
    failing.pipeline = std::move(pipeline);
    return failing;
  }

  // A pass alone can behave otherwise, since later passes load their dialects up front, and an
  // enclosing pass may set its scene. So the choices grow until one fails as the job did.
  std::optional<v1::Reproducer> TryBeforePass(bool generic_form) {
    internal::ReplayRequest request = BeforePasses(steps_);
    request.set_generic_form(generic_form);
    request.set_stop_at_first(was_stopped_);
    auto snapshots = TakeSnapshots(request);
    for (int level = request.passes_size() - 1; level >= 0; --level) {
      const internal::Snapshot& snapshot = snapshots[level];
      if (snapshot.pass_alone().empty()) continue;
      if (auto found = Try(WithInput(snapshot.ir(), snapshot.pass_alone()),
                           absl::StrCat("the IR just before '", request.passes(level).pass(),
                                        "', with that pass alone"))) {
        return found;
      }
    }
    const internal::Snapshot& outermost = snapshots[0];
    if (outermost.rest_of_pipeline().empty()) return std::nullopt;
    return Try(WithInput(outermost.ir(), outermost.rest_of_pipeline()),
               "the IR before the failing part of the pipeline, with the rest of the pipeline");
  }

  std::optional<v1::Reproducer> TryAfterPipeline(bool generic_form) {
    internal::ReplayRequest request;
    request.set_generic_form(generic_form);
    request.set_at_end(true);
    auto snapshots = TakeSnapshots(request);
    if (snapshots.empty()) return std::nullopt;
    Case failing = WithInput(snapshots[0].ir(), "");
    if (FailedIn(StepKind::kTranslate)) {
      failing.tool = Tool::kTranslate;
      failing.program = ProgramOf(runner_, ToJob(Case{.tool = Tool::kTranslate}));
      failing.flags = {"--mlir-to-llvmir"};
      if (HasFlag(whole_, "allow-unregistered-dialect")) {
        failing.flags.emplace_back("--allow-unregistered-dialect");
      }
      CopyBackEnd({}, failing.settings);
    }
    return Try(failing, "the IR after the pipeline, with no pass");
  }

  // The failing part of a split input, as it was written.
  std::optional<v1::Reproducer> TryPart() {
    std::string marker;
    for (const std::string& flag : whole_.flags) {
      if (FlagName(flag) != "split-input-file") continue;
      marker = absl::StrContains(flag, '=') ? flag.substr(flag.find('=') + 1) : "// -----";
    }
    if (marker.empty()) return std::nullopt;
    const std::vector<absl::string_view> parts = absl::StrSplit(whole_.input, marker);
    if (part_ == 0 || part_ > parts.size()) return std::nullopt;
    Case failing = Without(whole_, *kSplitFlag);
    if (!is_error_) failing = Without(std::move(failing), *kVerifyFlag);
    failing.input = std::string(parts[part_ - 1]);
    if (FailedIn(StepKind::kParse)) failing.pipeline.clear();
    return Try(failing, absl::StrCat("part ", part_, " of the input"));
  }

  bool FailedIn(StepKind kind) const { return !steps_.empty() && steps_.front().kind == kind; }

  // Whether the job is its failing pass alone already.
  bool IsSinglePass() const {
    const ParsedPipeline parsed = ParsePipeline(whole_.pipeline);
    const std::vector<PipelineElement>* elements = &parsed.elements;
    while (elements->size() == 1 && elements->front().is_nest) {
      elements = &elements->front().children;
    }
    return elements->size() == 1 && elements->front().name == crash_->pass_name() &&
           crash_->enclosing_passes().empty() && !HasFlag(whole_, "split-input-file");
  }

  std::optional<v1::Reproducer> FindSmaller() {
    if (!whole_.origin.empty()) return std::nullopt;
    const bool in_pass = !crash_->pass_name().empty() && whole_.tool == Tool::kOpt;
    const bool after_pipeline =
        (crash_->stage() == v1::STAGE_PRINT || crash_->stage() == v1::STAGE_TRANSLATE) &&
        whole_.tool == Tool::kOpt && (!whole_.pipeline.empty() || FailedIn(StepKind::kTranslate));
    // The custom form reads better, but not every op's survives printing and parsing.
    for (const bool generic_form : {false, true}) {
      std::optional<v1::Reproducer> found;
      if (in_pass) {
        if (!IsSinglePass()) found = TryBeforePass(generic_form);
      } else if (after_pipeline) {
        found = TryAfterPipeline(generic_form);
      }
      if (found) return found;
    }
    if (std::optional<v1::Reproducer> part = TryPart()) return part;
    if (!FailedIn(StepKind::kParse) || whole_.pipeline.empty()) return std::nullopt;
    Case failing = whole_;
    failing.pipeline.clear();
    return Try(failing, "the whole input, with no pass");
  }

  v1::Reproducer VerifyWhole(bool has_smaller) {
    std::string description =
        whole_.pipeline.empty() ? "the whole input" : "the whole input, with the whole pipeline";
    if (!whole_.origin.empty()) description = whole_.origin;
    const absl::Duration timeout = is_hang_ && has_smaller ? timeout_ / 2 : timeout_;
    if (IsBinary(whole_.input) && !IsHeavy() && !FailedIn(StepKind::kParse)) {
      internal::ReplayRequest request;
      request.set_at_start(true);
      if (auto snapshots = TakeSnapshots(request); !snapshots.empty()) {
        Case text = whole_;
        text.input = snapshots[0].ir();
        if (v1::Reproducer found = Verify(text, description, timeout); found.verified()) {
          return found;
        }
      }
    }
    v1::Reproducer reproducer = Verify(whole_, description, timeout);
    if (reproducer.verified() || whole_.pass_flags.empty()) return reproducer;
    // A flag can set a pass up in a way that no pipeline can spell.
    Case written = whole_;
    written.pipeline.clear();
    written.flags.insert(written.flags.end(), whole_.pass_flags.begin(), whole_.pass_flags.end());
    return Verify(written, description, timeout);
  }

  JobRunner& runner_;
  Case whole_;
  // For one replay, and for all.
  absl::Duration timeout_;
  absl::Time deadline_;
  const bool is_error_;
  const bool is_hang_;
  const bool was_stopped_;

  const v1::Crash* crash_ = nullptr;
  std::vector<Step> steps_;
  uint32_t part_ = 0;
};

// What the stock tool's own handler prints, which the child leaves to the server: symbolizing in a
// dying process takes seconds, and can deadlock.
std::string StackDump(const JobRun& run) {
  const v1::Crash& crash = run.result.crash();
  std::string place = FormatPlace(crash);
  if (!crash.op_name().empty()) absl::StrAppend(&place, " on '", crash.op_name(), "'");
  if (!crash.op_symbol().empty()) absl::StrAppend(&place, " @", crash.op_symbol());
  return ForTerminal(absl::StrCat(
      "PLEASE submit a bug report to https://github.com/llvm/llvm-project/issues/ and include the "
      "crash backtrace and instructions to reproduce the bug.\nStack dump:\n0.\tProgram "
      "arguments: ",
      ShellJoin(run.arguments), "\n1.\tIn ", place, ": ", crash.message(), "\n",
      FormatFrames(crash, " ", crash.frames_size())));
}

// A program is never run again unasked. Without a signature, its crash is not stored.
void TellOfProgram(JobRun& run) {
  v1::Crash& crash = *run.result.mutable_crash();
  crash.clear_signature();
  const auto is_of_jit = [](const v1::Frame& frame) {
    return frame.function().starts_with("mlir::ExecutionEngine::");
  };
  if (crash.stage() != v1::STAGE_UNSPECIFIED && !crash.frames().empty()) return;
  if (std::ranges::none_of(crash.frames(), is_of_jit)) BlameProgram(run.exit, run.result);
}

}  // namespace

void Examine(JobRunner& runner, const v1::Job& job, JobRun& run) {
  const bool is_error = job.reproduce_failure() && run.result.outcome() == v1::OUTCOME_FAILED;
  if (!run.result.has_crash() && !is_error) return;
  FillInCrash(run);
  if (job.streams().stock() && !run.result.crash().signal().empty() &&
      !run.result.crash().frames().empty()) {
    *run.result.mutable_error_output() += StackDump(run);
  }
  if (ToolOfJob(job) == Tool::kRunner) return TellOfProgram(run);

  absl::StatusOr<Case> whole = MakeCase(runner, job, run);
  if (is_error) FillInError(run);
  v1::Crash& crash = *run.result.mutable_crash();
  if (!whole.ok()) {
    crash.mutable_reproducer()->set_description(ValidUtf8(std::string(whole.status().message())));
    return;
  }
  Examiner examiner(runner, *std::move(whole), run);
  if (is_error) {
    // Under `streams.stock` the job has no diagnostics to compare with.
    if (const absl::StatusOr<JobRun> located = examiner.LocateError();
        located.ok() && located->result.outcome() == v1::OUTCOME_FAILED &&
        (job.streams().stock() || located->result.crash().message() == crash.message())) {
      crash = located->result.crash();
      examiner.AddReproducers(*located, crash);
      return;
    }
  }
  if (!is_error && !run.was_probed && job.has_open() && job.streams().stock()) {
    examiner.LocatePass(run);
  }
  examiner.AddReproducers(run, crash);
}

}  // namespace mlird

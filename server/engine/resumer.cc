#include "server/engine/resumer.h"

#include <re2/re2.h>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/job/command_line.h"
#include "lib/job/notes.h"
#include "lib/pipeline/syntax.h"
#include "lib/wire/fields.h"
#include "mlird/internal/resume.pb.h"
#include "server/cache/key.h"
#include "server/scheduler/supervisor.h"

namespace mlird {
namespace {

using internal::Checkpoint;

constexpr char kFormat[] = "checkpoint 1";
constexpr uint64_t kMaxKeptBytes = 128 * kMiB;
// Each look may be a question to Redis.
constexpr size_t kMaxLooks = 200;

// Any other flag may watch the passes, or change how the input is read.
const LazyRE2 kHarmlessFlag = {
    .pattern_ =
        "allow-unregistered-dialect|verify-each|mlir-disable-threading|emit-bytecode.*|"
        "mlir-elide-.*|mlir-pretty-debuginfo|mlir-use-nameloc-as-prefix|mlir-print-(debuginfo|"
        "op-generic|local-scope|elementsattrs-with-hex-if-larger|value-users|unique-ssa-ids)"};

struct WrittenPass {
  std::string name;
  // With the nests that close and open before it.
  std::string text;
};

void ListPasses(const std::vector<PipelineElement>& elements, std::string& pending,
                std::vector<WrittenPass>& passes) {
  for (const PipelineElement& element : elements) {
    if (element.is_nest) {
      absl::StrAppend(&pending, element.name, "(");
      ListPasses(element.children, pending, passes);
      pending += ')';
    } else {
      passes.push_back({element.name, std::exchange(pending, "") + PrintPipeline(element)});
    }
  }
}

// How many passes come before the one that "NAME" or "NAME#2" means.
absl::StatusOr<size_t> FindPass(const std::string& wanted, const std::vector<WrittenPass>& passes) {
  const std::string name = wanted.substr(0, wanted.find('#'));
  std::vector<size_t> places;
  for (size_t i = 0; i < passes.size(); ++i) {
    if (passes[i].name == name) places.push_back(i);
  }
  if (places.empty()) {
    return absl::InvalidArgumentError(absl::StrCat("the pipeline has no pass ", Quoted(name)));
  }
  size_t number = places.size() == 1 ? 1 : 0;
  if (name != wanted && !absl::SimpleAtoi(wanted.substr(name.size() + 1), &number)) number = 0;
  if (number >= 1 && number <= places.size()) return places[number - 1];
  if (places.size() == 1) {
    return absl::InvalidArgumentError(
        absl::StrCat("the pipeline has ", Quoted(name), " only once"));
  }
  return absl::InvalidArgumentError(absl::StrCat("the pipeline has ", Quoted(name),
                                                 " more than once; say which is meant, from '",
                                                 name, "#1' to '", name, "#", places.size(), "'"));
}

}  // namespace

class Resumer::Attempt {
 public:
  Attempt(Resumer& resumer, JobRunner& runner, const v1::Job& job, const std::string& build)
      : resumer_(resumer), cache_(resumer.cache_), runner_(runner), job_(job), build_(build) {}

  absl::Status Prepare(const std::vector<WrittenPass>& passes, const std::string& blobs) {
    // The check of a script's passes looks at the input, and so its warnings are the first passes'.
    const bool runs_scripts = absl::StrContains(job_.pipeline(), "transform-interpreter");
    keys_ = {KeyBeforePasses(
        absl::StrCat(kFormat, runs_scripts, blobs, runner_.toolchain().SerializeAsString()), job_)};
    for (const WrittenPass& pass : passes) keys_.push_back(KeyAfter(keys_.back(), pass.text));
    size_t shared = 0;
    for (size_t i = 1; i < keys_.size(); ++i) {
      if (resumer_.NoteSeen(keys_[i])) shared = i;
    }
    request_.set_passes(passes.size());
    request_.set_max_bytes(
        std::min({kMaxKeptBytes, cache_.max_bytes() / 4, runner_.limits().output_bytes / 2}));
    if (job_.reuse_before().empty()) {
      request_.add_keep_after(shared);
      request_.set_keep_if_slow(true);
      // Such a compiler gets rebuilt, and its user may then ask for the IR before any pass.
      request_.set_keep_if_cheap(runner_.caller().is_owner &&
                                 runner_.toolchain().name() != kDefaultToolchain);
      FindCheckpoint(passes.size());
      return absl::OkStatus();
    }
    MLIRD_ASSIGN_OR_RETURN(const size_t before, FindPass(job_.reuse_before(), passes));
    request_.add_keep_after(before);
    request_.set_is_forced(true);
    FindCheckpoint(before);
    return absl::OkStatus();
  }

  absl::StatusOr<JobRun> Run(RunOptions options) {
    for (;;) {
      options.aids.assign(1, {});
      options.aids[0].PackFrom(request_);
      MLIRD_ASSIGN_OR_RETURN(JobRun run, runner_.Run(job_, options));
      const Heard heard = Hear(run);
      if (run.result.needs_input() || HasOutsideCause(run.exit)) return run;
      // A crash has to be one that the stock tool has, and its report one of the whole pipeline.
      const bool has_died = run.result.outcome() > v1::OUTCOME_FAILED;
      if (has_died && heard.is_keeping) {
        request_.set_max_bytes(0);
      } else if (!request_.has_from() || (!has_died && !heard.has_declined)) {
        Conclude(heard.has_begun, run);
        return run;
      }
      if (has_died) reason_ = "failed";
      request_.clear_from();
    }
  }

 private:
  struct Heard {
    bool has_begun = false;
    bool has_declined = false;
    bool is_keeping = false;
  };

  // keys_[0] marks an input of which anything is kept, which spares most jobs the other looks.
  void FindCheckpoint(size_t most_passes) {
    if (!cache_.FindBytes(keys_[0])) return;
    for (size_t i = most_passes; i > 0 && most_passes - i < kMaxLooks; --i) {
      const std::optional<std::string> bytes = cache_.FindBytes(keys_[i]);
      Checkpoint& found = *request_.mutable_from();
      if (bytes && found.ParseFromString(*bytes) && found.passes() == i &&
          (found.build() == build_ || request_.is_forced())) {
        return;
      }
    }
    request_.clear_from();
  }

  Heard Hear(JobRun& run) {
    Heard heard;
    for (const google::protobuf::Any& any : run.extensions) {
      internal::Resuming said;
      if (!any.UnpackTo(&said)) continue;
      heard.has_begun |= said.began();
      heard.has_declined |= said.has_declined();
      heard.is_keeping = said.keeping() && request_.max_bytes() > 0;
      if (said.has_declined()) reason_ = said.declined();
      if (said.has_not_kept() && reason_.empty()) reason_ = said.not_kept();
      if (said.has_kept()) Keep(*said.mutable_kept(), run);
    }
    std::erase_if(run.extensions,
                  [](const auto& any) { return any.template Is<internal::Resuming>(); });
    return heard;
  }

  void Keep(Checkpoint& checkpoint, const JobRun& run) {
    if (checkpoint.passes() == 0 || checkpoint.passes() >= keys_.size() ||
        run.code != worker_code_ || run.code->IsOutdated()) {
      return;
    }
    // What was made of an earlier build's IR is not this build's.
    checkpoint.set_build(request_.has_from() ? request_.from().build() : build_);
    cache_.InsertBytes(keys_[checkpoint.passes()], checkpoint.SerializeAsString());
    if (!std::exchange(has_kept_, true)) cache_.InsertBytes(keys_[0], "");
  }

  void Conclude(bool has_begun, JobRun& run) {
    const Checkpoint& from = request_.from();
    const bool has_resumed = has_begun && request_.has_from();
    if (has_resumed) {
      cache_.CountResumed(from.passes());
      run.result.set_resumed_passes(from.passes());
      run.result.set_reused_earlier_build(from.build() != build_);
      run.spared_time = FromProto(from.run_time());
      run.ignored_folder = run.ignored_file_names = false;
    } else {
      cache_.CountNotResumed(IsKnownReason(reason_) ? reason_ : "nothing_kept");
    }
    if (!request_.is_forced() || (!has_begun && run.result.outcome() != v1::OUTCOME_OK)) return;
    const std::string pass = Quoted(job_.reuse_before());
    if (run.result.reused_earlier_build()) {
      AddDiagnostic(
          v1::SEVERITY_REMARK,
          absl::StrCat("the first ", from.passes(), " of the passes before ", pass,
                       " did not run: their IR is from an earlier build of the toolchain"),
          run.result);
    } else if (!has_resumed && request_.keep_after(0) > 0) {
      AddDiagnostic(
          has_kept_ ? v1::SEVERITY_REMARK : v1::SEVERITY_WARNING,
          has_kept_
              ? absl::StrCat("no IR before ", pass, " had been kept, so all passes ran; it is now")
              : absl::StrCat("all passes ran, and the IR before ", pass, " cannot be kept",
                             IsKnownReason(reason_) ? ", for the reason '" + reason_ + "'" : ""),
          run.result);
    }
  }

  // A child is not trusted with the names of metrics.
  static bool IsKnownReason(const std::string& reason) {
    static const LazyRE2 kReason = {.pattern_ =
                                        "dialects|files|output|bytecode|too_large|nest|failed"};
    return RE2::FullMatch(reason, *kReason);
  }

  std::shared_ptr<const LoadedCode> CodeOfWorker() const {
    const Supervisor::Process worker = runner_.compiler().WorkerFor(job_).value_or(nullptr);
    return worker == nullptr ? nullptr : worker->code();
  }

  Resumer& resumer_;
  ResultCache& cache_;
  JobRunner& runner_;
  const v1::Job& job_;
  const std::string& build_;
  const std::shared_ptr<const LoadedCode> worker_code_ = CodeOfWorker();
  // By the number of passes that have run.
  std::vector<std::string> keys_;
  internal::ResumeRequest request_;
  std::string reason_;
  bool has_kept_ = false;
};

bool Resumer::NoteSeen(const std::string& key) {
  const uint64_t hash = std::hash<std::string>()(key);
  return seen_[hash % seen_.size()].exchange(hash) == hash;
}

absl::StatusOr<JobRun> Resumer::Run(JobRunner& runner, const v1::Job& job,
                                    const RunOptions& options, const std::string& build,
                                    const std::string& blobs) {
  const ParsedPipeline parsed = ParsePipeline(job.pipeline());
  const Supervisor::Process worker = runner.compiler().WorkerFor(job).value_or(nullptr);
  const auto is_harmless = [](const std::string& flag) {
    return RE2::FullMatch(std::string(FlagName(flag)), *kHarmlessFlag);
  };
  const char* obstacle = nullptr;
  if (!job.command().empty() || job.has_streams()) {
    obstacle = "command";
  } else if (!std::ranges::all_of(job.flags(), is_harmless)) {
    obstacle = "flags";
  } else if (worker == nullptr || worker->is_as_is() || !worker->is_opt_tool() ||
             !worker->Has(v1::CAPABILITY_CHECK) || !worker->Has(v1::CAPABILITY_DIAGNOSTICS)) {
    obstacle = "toolchain";
  }
  if (obstacle != nullptr || !parsed.ok()) {
    if (obstacle != nullptr) cache_.CountNotResumed(obstacle);
    MLIRD_ASSIGN_OR_RETURN(JobRun run, runner.Run(job, options));
    if (obstacle != nullptr && !job.reuse_before().empty()) {
      AddDiagnostic(v1::SEVERITY_WARNING,
                    absl::StrCat("all passes ran, since the job's ", obstacle,
                                 " cannot start from IR that was kept"),
                    run.result);
    }
    return run;
  }
  std::string pending;
  std::vector<WrittenPass> passes;
  ListPasses(parsed.elements, pending, passes);
  Attempt attempt(*this, runner, job, build);
  MLIRD_RETURN_IF_ERROR(attempt.Prepare(passes, blobs));
  return attempt.Run(options);
}

}  // namespace mlird

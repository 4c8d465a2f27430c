#include "server/scheduler/runner.h"

#include <unistd.h>

#include <csignal>

#include "absl/strings/str_cat.h"
#include "lib/base/socket.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/job/capabilities.h"
#include "lib/job/measurements.h"
#include "lib/job/plugins.h"
#include "lib/job/validate.h"
#include "lib/wire/fields.h"
#include "lib/wire/frames.h"
#include "lib/wire/zygote_protocol.h"
#include "server/scheduler/job_io.h"
#include "server/scheduler/process_usage.h"

namespace mlird {
namespace {

// For a job whose worker died under it.
constexpr int kMaxAttempts = 3;
// Below this, a job's verifier is seldom worth a child that may fork.
constexpr size_t kMinBytesToVerifyAside = 64 * kKiB;

absl::string_view MajorVersion(const WorkerProcess& process) {
  const absl::string_view version = process.hello().mlir_version();
  return version.substr(0, version.find('.'));
}

// Whether a child that verified aside may have ended otherwise than the stock tool would have.
bool IsInDoubt(const ChildExit& exit) {
  if (!exit.could_fork || exit.returned || exit.stop == Stop::kTime) return false;
  return exit.stop == Stop::kMemory || exit.stop == Stop::kCopies || exit.record->open_checks != 0;
}

Limits LimitsOf(const v1::Job& job, Limits limits) {
  if (const absl::Duration timeout = FromProto(job.timeout()); timeout > absl::ZeroDuration()) {
    limits.timeout = std::min(limits.timeout, timeout);
  }
  if (job.memory_limit_bytes() != 0) {
    limits.memory_bytes = std::min(limits.memory_bytes, job.memory_limit_bytes());
  }
  return limits;
}

std::string Describe(const v1::Job& job) {
  constexpr size_t kMaxBytes = 300;
  std::vector<std::string> words = StockArguments(job);
  words.resize(std::min(words.size(), kMaxBytes));
  for (std::string& word : words) word.resize(std::min(word.size(), kMaxBytes));
  return ValidUtf8(OneLine(ShellJoin(words), kMaxBytes));
}

// Returns once the driver has returned or the child is dead.
absl::Status Follow(const ChildProcess& child, Watchdog::Guard& guard, JobIo& io, ChildExit& exit) {
  for (;;) {
    internal::ChildEvent event;
    const absl::StatusOr<uint64_t> size =
        ReceiveFrame(child.channel.get(), event, exit.limits.output_bytes);
    if (!size.ok()) {
      if (absl::IsResourceExhausted(size.status())) guard.End(Stop::kOutput);
      if (absl::IsDataLoss(size.status()))
        SendStruct(child.leash.get(), int32_t{SIGABRT}).IgnoreError();
      break;
    }
    if (event.has_returned()) {
      exit.returned = event.returned() & 0xFF;
      return absl::OkStatus();
    }
    io.Handle(event, *size);
  }

  const absl::StatusOr<ChildEnded> ended = ReceiveStruct<ChildEnded>(child.leash.get());
  if (!ended.ok()) {
    kill(-child.pid, SIGKILL);  // What the child has started, as its worker would have.
    return absl::UnavailableError("the job's worker died");
  }
  exit.wait_status = ended->wait_status;
  exit.record = std::make_unique<FlightRecord>();
  if (pread(child.flight_record.get(), exit.record.get(), sizeof(FlightRecord), 0) < 0) {
    return absl::ErrnoToStatus(errno, "cannot read the flight record");
  }
  return absl::OkStatus();
}

}  // namespace

JobSlot::JobSlot(JobRunner& runner, Caller caller, std::unique_ptr<JobQueue::Ticket> ticket,
                 std::shared_ptr<Worker> worker)
    : runner_(runner),
      caller_(std::move(caller)),
      ticket_(std::move(ticket)),
      worker_(std::move(worker)) {}

JobSlot::~JobSlot() {
  runner_.options_.on_job_ended({.id = ending_ == "refused" ? 0 : id(),
                                 .caller = caller_.name,
                                 .ending = ending_.empty() ? "cancelled" : ending_,
                                 .queue_time = start_ - ticket_->arrival(),
                                 .run_time = absl::Now() - start_,
                                 .cached = cached_});
}

absl::Status JobSlot::AwaitTurn() {
  absl::Status status = ticket_->LineUp();
  if (status.ok()) {
    status = ticket_->AwaitSlot();
  } else {
    ending_ = "refused";
  }
  start_ = absl::Now();
  return status;
}

void JobSlot::Answer(v1::JobResult& result) {
  ending_ = OutcomeLabel(result.outcome());
  cached_ = result.cached();
  result.clear_verified_aside();
  result.set_job_id(id());
  *result.mutable_queue_time() = ToProto(start_ - ticket_->arrival());
  *result.mutable_run_time() = ToProto(absl::Now() - start_);
}

Worker& JobSlot::WorkerFor(Tool tool) const {
  return tool == Tool::kOpt ? *worker_ : runner_.toolchains_.translate();
}

absl::StatusOr<Worker::Process> JobSlot::ProcessFor(Tool tool) {
  if (tool == Tool::kOpt && process_ != nullptr && !process_->IsDead()) return process_;
  return WorkerFor(tool).Current([this] { return IsCancelled(); });
}

absl::StatusOr<Worker::Process> JobSlot::ProcessFor(const v1::Job& job) {
  MLIRD_ASSIGN_OR_RETURN(Worker::Process process, ProcessFor(ToolOfJob(job)));
  if (ToolOfJob(job) == Tool::kOpt || worker_->is_default()) return process;
  MLIRD_ASSIGN_OR_RETURN(const Worker::Process opt, ProcessFor(Tool::kOpt));
  if (MajorVersion(*opt) == MajorVersion(*process)) return process;
  return absl::FailedPreconditionError(absl::StrCat(
      "toolchain '", toolchain().name(), "' has no mlir-translate, and mlird's own is of MLIR ",
      MajorVersion(*process), "; for that one, use the toolchain 'default'"));
}

absl::Status JobSlot::Require(v1::Capability capability) {
  if (capability == v1::CAPABILITY_UNSPECIFIED) return absl::OkStatus();
  MLIRD_ASSIGN_OR_RETURN(const Worker::Process process, ProcessFor(Tool::kOpt));
  if (process->Has(capability)) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("toolchain '", toolchain().name(), "' cannot ",
                                                    CapabilityText(capability), ", because ",
                                                    process->hello().lack_reason()));
}

absl::Status JobSlot::CheckToolchain(const v1::Job& job, const RunOptions& options) {
  if (!caller_.is_owner &&
      !NamedPlugins(WithoutOwnPlugins(StockArguments(job), toolchain())).empty()) {
    return absl::PermissionDeniedError(
        "only the server's own user may load a plugin; its administrator can offer one as a "
        "toolchain, and 'mlird toolchains' lists those");
  }
  if (job.emit() >= v1::EMIT_LLVM) MLIRD_RETURN_IF_ERROR(Require(v1::CAPABILITY_EMIT));
  return Require(options.needs);
}

// Only a job that can be run again unseen, and that does not time itself.
bool JobSlot::MayVerifyAside(const v1::Job& job, const RunOptions& options) const {
  return ending_.empty() && !job.has_open() && options.probes.empty() && !options.task &&
         job.ByteSizeLong() >= kMinBytesToVerifyAside && ToolOfJob(job) == Tool::kOpt &&
         runner_.IdleCores() > 0 && CanListCopies() && !PrintsMeasurements(job);
}

absl::StatusOr<JobRun> JobSlot::Run(const v1::Job& job, const RunOptions& options) {
  MLIRD_RETURN_IF_ERROR(runner_.Check(job, caller_));
  if (absl::Status able = CheckToolchain(job, options); !able.ok()) {
    if (ending_.empty()) ending_ = "refused";
    return able;
  }
  const absl::Time start = absl::Now();
  absl::StatusOr<JobRun> run = RunWithRetries(job, options, MayVerifyAside(job, options));
  if (run.ok() && IsInDoubt(run->exit)) {
    run = RunWithRetries(job, options, /*verify_aside=*/false);
  }
  if (ending_.empty() && !absl::IsCancelled(run.status())) {
    ending_ = run.ok() ? OutcomeLabel(run->result.outcome()) : "lost";
    if (run.ok() && run->result.needs_input()) ending_ = "needs_input";
  }
  if (run.ok()) {
    run->result.set_job_id(id());
    *run->result.mutable_queue_time() = ToProto(start_ - ticket_->arrival());
    *run->result.mutable_run_time() = ToProto(absl::Now() - start);
  }
  return run;
}

absl::StatusOr<JobRun> JobSlot::RunWithRetries(const v1::Job& job, const RunOptions& options,
                                               bool verify_aside) {
  const auto run_once = [&](bool& may_repeat) -> absl::StatusOr<JobRun> {
    MLIRD_ASSIGN_OR_RETURN(Worker::Process process, ProcessFor(job));
    if (ToolOfJob(job) == Tool::kOpt) process_ = process;
    // After a rebuild, a new process would be another compiler.
    if (options.fresh_worker && !process->code()->IsOutdated()) {
      MLIRD_ASSIGN_OR_RETURN(
          process, WorkerFor(ToolOfJob(job)).StartAnother([this] { return IsCancelled(); }));
    }
    if (process->is_as_is() && (options.task || !options.probes.empty())) {
      return absl::FailedPreconditionError(process->hello().lack_reason());
    }
    return RunChild(*process, job, options, verify_aside && !process->is_as_is(), may_repeat);
  };
  for (int attempt = 1;; ++attempt) {
    if (IsCancelled()) return absl::CancelledError(absl::StrCat("job ", id(), " was cancelled"));
    bool may_repeat = true;
    absl::StatusOr<JobRun> run = run_once(may_repeat);
    if (absl::IsCancelled(run.status())) continue;
    if (!absl::IsUnavailable(run.status()) || !may_repeat || attempt == kMaxAttempts) return run;
  }
}

absl::StatusOr<JobRun> JobSlot::RunChild(WorkerProcess& process, const v1::Job& job,
                                         const RunOptions& options, bool verify_aside,
                                         bool& may_repeat) {
  const bool sealed = !job.has_open();
  if (const std::string& error = process.hello().seal_error();
      !error.empty() && !caller_.is_owner) {
    return absl::FailedPreconditionError("this server cannot seal jobs: " + error);
  }
  JobRun run = {.code = process.code(), .mlir_version = process.hello().mlir_version()};
  run.exit.limits = LimitsOf(job, runner_.limits());
  JobIo io(job, options, run);
  MLIRD_RETURN_IF_ERROR(io.Prepare(WorkerFor(ToolOfJob(job)).toolchain(), process.is_as_is()));
  Sealing sealing = verify_aside ? Sealing::kSealedButForks : Sealing::kSealed;
  if (!sealed || !run.plugins.empty()) sealing = Sealing::kNotYet;
  MLIRD_ASSIGN_OR_RETURN(const ChildProcess child, process.TakeChild(sealing));

  Watchdog::Terms terms = {.limits = run.exit.limits,
                           .sealed = sealed,
                           .sent_bytes = io.sent_bytes(),
                           .is_cancelled = [this] { return IsCancelled(); },
                           .output_bytes = [&io] { return io.output_bytes(); }};
  if (options.caller_descriptors) {
    terms.on_waiting = [this](bool waiting) { ticket_->SetLending(waiting); };
  }
  if (sealing == Sealing::kSealedButForks) {
    run.exit.could_fork = true;
    io.AllowVerifyingAside();
    terms.idle_cores = [this] { return runner_.IdleCores(); };
  }
  {
    Watchdog::Guard guard(runner_.watchdog_, child, std::move(terms));
    MLIRD_RETURN_IF_ERROR(io.SendTo(child.channel.get()));
    may_repeat = sealed && !options.on_extension;
    if (!options.fresh_worker && !verify_aside) process.ForkSpare(sealing);
    MLIRD_RETURN_IF_ERROR(Follow(child, guard, io, run.exit));
    run.exit.stop = guard.stop();
  }
  if (run.exit.stop == Stop::kCancelled) return absl::CancelledError();
  // A job can get done between passing a limit and being ended, or between two looks at it.
  if (run.exit.returned) run.exit.stop = Stop::kNone;
  if (run.exit.stop == Stop::kNone && io.output_bytes() > run.exit.limits.output_bytes) {
    run.exit.stop = Stop::kOutput;
  }
  if (uint32_t count = 0; verify_aside && pread(child.flight_record.get(), &count, sizeof count,
                                                offsetof(FlightRecord, verified_aside)) > 0) {
    run.result.set_verified_aside(count);
  }
  ClassifyOutcome(run.exit, run.result);
  MLIRD_RETURN_IF_ERROR(io.Collect());
  return run;
}

JobRunner::JobRunner(Options options)
    : options_(std::move(options)),
      queue_(options_.slots, options_.limits),
      toolchains_(options_.toolchains) {}

int64_t JobRunner::IdleCores() const {
  const JobQueue::Load load = queue_.load();
  return load.waiting > 0 ? 0 : std::max<int64_t>(0, options_.cores - load.running);
}

absl::Status JobRunner::Check(const v1::Job& job, const Caller& caller) const {
  if (job.has_open() && !caller.is_owner) {
    return absl::PermissionDeniedError(
        "only the server's own user, over its unix socket, may run an open job");
  }
  return ValidateJob(job, limits());
}

absl::StatusOr<std::unique_ptr<JobSlot>> JobRunner::MakeSlot(const v1::Job& job, const Call& call) {
  MLIRD_RETURN_IF_ERROR(Check(job, call.caller));
  MLIRD_ASSIGN_OR_RETURN(std::shared_ptr<Worker> worker, toolchains_.Choose(job, call));
  MLIRD_ASSIGN_OR_RETURN(auto ticket, queue_.Receive(call, Describe(job), job.ByteSizeLong()));
  return std::unique_ptr<JobSlot>(
      new JobSlot(*this, call.caller, std::move(ticket), std::move(worker)));
}

absl::StatusOr<std::unique_ptr<JobSlot>> JobRunner::Receive(const v1::Job& job, const Call& call) {
  absl::StatusOr<std::unique_ptr<JobSlot>> slot = MakeSlot(job, call);
  if (!slot.ok()) {
    options_.on_job_ended({.caller = call.caller.name, .ending = "refused"});
    return slot;
  }
  // Before the job takes a slot, so that a toolchain that is slow to start holds up no other.
  absl::Status started = (*slot)->ProcessFor(job).status();
  if (started.ok()) return slot;
  if (!absl::IsCancelled(started)) (*slot)->ending_ = "refused";
  // A client would try an unavailable one again and again.
  return absl::IsUnavailable(started) && !(*slot)->worker_->is_default()
             ? absl::FailedPreconditionError(started.message())
             : started;
}

absl::StatusOr<std::unique_ptr<JobSlot>> JobRunner::Admit(const v1::Job& job, const Call& call) {
  MLIRD_ASSIGN_OR_RETURN(std::unique_ptr<JobSlot> slot, Receive(job, call));
  MLIRD_RETURN_IF_ERROR(slot->AwaitTurn());
  return slot;
}

}  // namespace mlird

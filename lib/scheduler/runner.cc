#include "lib/scheduler/runner.h"

#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "lib/base/socket.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/job/validate.h"
#include "lib/scheduler/job_io.h"
#include "lib/wire/fields.h"
#include "lib/wire/frames.h"
#include "lib/wire/zygote_protocol.h"

namespace mlird {
namespace {

// For a job whose worker died under it.
constexpr int kMaxAttempts = 3;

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
  if (!ended.ok()) return absl::UnavailableError("the job's worker died");
  exit.wait_status = ended->wait_status;
  exit.record = std::make_unique<FlightRecord>();
  if (pread(child.flight_record.get(), exit.record.get(), sizeof(FlightRecord), 0) < 0) {
    return absl::ErrnoToStatus(errno, "cannot read the flight record");
  }
  return absl::OkStatus();
}

}  // namespace

JobSlot::JobSlot(JobRunner& runner, Caller caller, std::unique_ptr<JobQueue::Ticket> ticket)
    : runner_(runner), caller_(std::move(caller)), ticket_(std::move(ticket)) {}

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
  result.set_job_id(id());
  *result.mutable_queue_time() = ToProto(start_ - ticket_->arrival());
  *result.mutable_run_time() = ToProto(absl::Now() - start_);
}

absl::StatusOr<JobRun> JobSlot::Run(const v1::Job& job, const RunOptions& options) {
  MLIRD_RETURN_IF_ERROR(runner_.Check(job, caller_));
  const absl::Time start = absl::Now();
  absl::StatusOr<JobRun> run = RunWithRetries(job, options);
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

absl::StatusOr<JobRun> JobSlot::RunWithRetries(const v1::Job& job, const RunOptions& options) {
  Worker& usual = runner_.worker(ToolOfJob(job));
  std::optional<Worker> fresh;
  if (options.fresh_worker) fresh.emplace(usual.program());
  for (int attempt = 1;; ++attempt) {
    if (IsCancelled()) return absl::CancelledError(absl::StrCat("job ", id(), " was cancelled"));
    bool may_repeat = true;
    absl::StatusOr<JobRun> run = RunChild(fresh ? *fresh : usual, job, options, may_repeat);
    if (absl::IsCancelled(run.status())) continue;
    if (!absl::IsUnavailable(run.status()) || !may_repeat || attempt == kMaxAttempts) return run;
  }
}

absl::StatusOr<JobRun> JobSlot::RunChild(Worker& worker, const v1::Job& job,
                                         const RunOptions& options, bool& may_repeat) {
  const bool sealed = !job.has_open();
  JobRun run;
  run.program = worker.program();
  run.exit.limits = LimitsOf(job, runner_.limits());
  JobIo io(job, options, run);
  MLIRD_RETURN_IF_ERROR(io.Prepare());
  MLIRD_ASSIGN_OR_RETURN(const ChildProcess child, worker.TakeChild(sealed));
  if (sealed && !caller_.is_owner) {
    if (const std::string error = worker.info().seal_error; !error.empty()) {
      return absl::FailedPreconditionError("this server cannot seal jobs: " + error);
    }
  }

  Watchdog::Terms terms = {.limits = run.exit.limits,
                           .sealed = sealed,
                           .sent_bytes = io.sent_bytes(),
                           .is_cancelled = [this] { return IsCancelled(); },
                           .output_bytes = [&io] { return io.output_bytes(); }};
  if (options.caller_descriptors) {
    terms.on_waiting = [this](bool waiting) { ticket_->SetLending(waiting); };
  }
  {
    Watchdog::Guard guard(runner_.watchdog_, child, std::move(terms));
    MLIRD_RETURN_IF_ERROR(io.SendTo(child.channel.get()));
    may_repeat = sealed && !options.on_extension;
    if (!options.fresh_worker) worker.ForkSpare(sealed);
    MLIRD_RETURN_IF_ERROR(Follow(child, guard, io, run.exit));
    run.exit.stop = guard.stop();
  }
  if (run.exit.stop == Stop::kCancelled) return absl::CancelledError();
  // A job can get done between passing a limit and being ended, or between two looks at it.
  if (run.exit.returned) run.exit.stop = Stop::kNone;
  if (run.exit.stop == Stop::kNone && io.output_bytes() > run.exit.limits.output_bytes) {
    run.exit.stop = Stop::kOutput;
  }
  ClassifyOutcome(run.exit, run.result);
  MLIRD_RETURN_IF_ERROR(io.Collect());
  return run;
}

JobRunner::JobRunner(Options options)
    : options_(std::move(options)),
      queue_(options_.slots, options_.limits),
      opt_worker_(options_.opt_worker),
      translate_worker_(options_.translate_worker) {}

absl::Status JobRunner::Check(const v1::Job& job, const Caller& caller) const {
  if (job.has_open() && !caller.is_owner) {
    return absl::PermissionDeniedError(
        "only the server's own user, over its unix socket, may run an open job");
  }
  return ValidateJob(job, limits());
}

absl::StatusOr<std::unique_ptr<JobSlot>> JobRunner::Receive(const v1::Job& job, const Call& call) {
  absl::Status checked = Check(job, call.caller);
  absl::StatusOr<std::unique_ptr<JobQueue::Ticket>> ticket =
      checked.ok() ? queue_.Receive(call, Describe(job), job.ByteSizeLong()) : std::move(checked);
  if (!ticket.ok()) {
    options_.on_job_ended({.caller = call.caller.name, .ending = "refused"});
    return ticket.status();
  }
  return std::unique_ptr<JobSlot>(new JobSlot(*this, call.caller, *std::move(ticket)));
}

absl::StatusOr<std::unique_ptr<JobSlot>> JobRunner::Admit(const v1::Job& job, const Call& call) {
  MLIRD_ASSIGN_OR_RETURN(std::unique_ptr<JobSlot> slot, Receive(job, call));
  MLIRD_RETURN_IF_ERROR(slot->AwaitTurn());
  return slot;
}

}  // namespace mlird

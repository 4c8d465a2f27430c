#include "server/scheduler/child_run.h"

#include <unistd.h>

#include <csignal>

#include "lib/base/socket.h"
#include "lib/base/status_macros.h"
#include "lib/job/validate.h"
#include "lib/wire/fields.h"
#include "lib/wire/frames.h"
#include "lib/wire/zygote_protocol.h"
#include "server/scheduler/job_io.h"

namespace mlird {
namespace {

// Returns once the driver has returned or the child is dead.
absl::Status Follow(const ChildProcess& child, Watchdog::Guard& guard, JobIo& io, ChildExit& exit) {
  bool is_garbled = false;
  for (;;) {
    internal::ChildEvent event;
    const absl::StatusOr<uint64_t> size =
        ReceiveFrame(child.channel.get(), event, exit.limits.output_bytes);
    if (!size.ok()) {
      if (absl::IsResourceExhausted(size.status())) guard.End(Stop::kOutput);
      is_garbled = absl::IsDataLoss(size.status());
      if (is_garbled) child.Signal(SIGABRT);
      break;
    }
    if (event.has_returned()) exit.returned = event.returned() & 0xFF;
    io.Handle(event, *size);
    if (exit.returned) return absl::OkStatus();
  }

  child.AwaitWorker(absl::InfiniteDuration());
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
  Failure& failure = exit.record->failure;
  if (is_garbled && failure == Failure::kSentSignal) failure = Failure::kSignal;
  if (failure == Failure::kNotStarted && guard.stop() == Stop::kNone) {
    return absl::FailedPreconditionError("the job could not be started: " +
                                         ValidUtf8(exit.record->message.Get()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<JobRun> ChildRun::Run() {
  const bool sealed = !job.has_open();
  if (const std::string& error = process.hello().seal_error();
      !error.empty() && !ticket.caller().is_owner) {
    return absl::FailedPreconditionError("this server cannot seal jobs: " + error);
  }
  JobRun run = {.code = process.code(), .mlir_version = process.hello().mlir_version()};
  run.was_opt_tool = process.is_opt_tool();
  run.exit.limits = LimitsOf(job, scheduler.limits);
  JobIo io(job, options, blobs, run);
  MLIRD_RETURN_IF_ERROR(io.Prepare(toolchain, process.is_as_is()));
  const Sealing sealing = sealed && run.plugins.empty() ? Sealing::kSealed : Sealing::kNotYet;
  MLIRD_ASSIGN_OR_RETURN(const ChildProcess child, process.TakeChild(sealing));

  Watchdog::Terms terms = {.limits = run.exit.limits,
                           .sealed = sealed,
                           .sent_bytes = io.sent_bytes(),
                           .is_cancelled = [this] { return ticket.IsCancelled(); },
                           .output_bytes = [&io] { return io.output_bytes(); }};
  if (options.caller_descriptors) {
    terms.on_waiting = [this](bool waiting) { ticket.SetLending(waiting); };
  }
  {
    Watchdog::Guard guard(scheduler.watchdog, child, std::move(terms));
    MLIRD_RETURN_IF_ERROR(io.SendTo(child.channel.get()));
    may_repeat = sealed && !options.on_extension;
    if (!options.fresh_worker) process.ForkSpare(sealing);
    MLIRD_RETURN_IF_ERROR(Follow(child, guard, io, run.exit));
    run.exit.stop = guard.stop();
    run.exit.was_held_up = guard.was_held_up();
  }
  if (run.exit.stop == Stop::kCancelled) return absl::CancelledError();
  // A job can get done between passing a limit and being ended, or between two looks at it.
  if (run.exit.returned) run.exit.stop = Stop::kNone;
  if (run.exit.stop == Stop::kNone && io.output_bytes() > run.exit.limits.output_bytes) {
    run.exit.stop = Stop::kOutput;
  }
  if (io.is_past_blob_limit()) run.exit.limits.output_bytes = io.max_blob_bytes();
  ClassifyOutcome(run.exit, run.result);
  MLIRD_RETURN_IF_ERROR(io.Collect());
  return run;
}

}  // namespace mlird

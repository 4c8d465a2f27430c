#include "server/scheduler/runner.h"

#include "absl/strings/str_cat.h"
#include "lib/base/status_macros.h"
#include "lib/job/command.h"
#include "lib/job/plugins.h"
#include "lib/job/validate.h"
#include "lib/wire/fields.h"
#include "server/scheduler/child_run.h"
#include "server/scheduler/front_end.h"
#include "server/scheduler/stand_in/stand_in.h"

namespace mlird {
namespace {

// For a job whose worker died under it.
constexpr int kMaxAttempts = 3;

}  // namespace

absl::Status CheckJob(const v1::Job& job, const Caller& caller, const Limits& limits) {
  if (job.has_open() && !caller.is_owner) {
    return absl::PermissionDeniedError(
        "only the server's own user, over its unix socket, may run an open job");
  }
  return ValidateJob(job, limits);
}

absl::Status JobRunner::CheckToolchain(const v1::Job& job, const RunOptions& options) {
  if (!caller().is_owner && !NamedPlugins(CommandLineOf(job), toolchain()).empty()) {
    return absl::PermissionDeniedError(
        "only the server's own user may load a plugin; its administrator can offer one as a "
        "toolchain, and 'mlird toolchains' lists those");
  }
  if (!caller().is_owner && !options.libraries.empty()) {
    return absl::PermissionDeniedError("only the server's own user may load a library");
  }
  if (job.emit() >= v1::EMIT_LLVM) MLIRD_RETURN_IF_ERROR(Require(v1::CAPABILITY_EMIT));
  return Require(options.needs);
}

absl::StatusOr<JobRun> JobRunner::Run(const v1::Job& job, const RunOptions& options) {
  MLIRD_RETURN_IF_ERROR(CheckJob(job, caller(), scheduler_.limits));
  MLIRD_RETURN_IF_ERROR(CheckToolchain(job, options));
  MLIRD_RETURN_IF_ERROR(ended_);
  const absl::Time start = absl::Now();
  const Supervisor* supervisor =
      options.own_worker ? nullptr : compiler_.SupervisorOf(job).value_or(nullptr);
  absl::StatusOr<JobRun> run =
      supervisor != nullptr && IsForDriver(supervisor->program(), job)
          ? RunFrontEnd(job, options, std::bind_front(&JobRunner::RunInBestWay, this))
          : RunInBestWay(job, options);
  if (!run.ok()) return run;
  if (HasOutsideCause(run->exit)) ended_ = absl::AbortedError(run->result.crash().message());
  run->result.set_job_id(id());
  *run->result.mutable_queue_time() = ToProto(ticket_.queue_time());
  *run->result.mutable_run_time() = ToProto(absl::Now() - start);
  return run;
}

absl::StatusOr<std::string> JobRunner::Read(const v1::Blob& blob) {
  if (const uint64_t limit = limits().request_bytes; blob.size() > limit) {
    return absl::OutOfRangeError(absl::StrCat("this takes a copy of a file of ",
                                              FormatSizePast(blob.size(), limit),
                                              ", and the server's limit is ", FormatSize(limit)));
  }
  MLIRD_ASSIGN_OR_RETURN(const Descriptor file, blobs_.Open(blob));
  return ReadFromStart(file.get(), blob.size());
}

absl::StatusOr<JobRun> JobRunner::RunInBestWay(const v1::Job& job, const RunOptions& options) {
  if (options.own_worker) return RunWithRetries(job, options, Way::kOwnWorker);
  const Supervisor::Process process = compiler_.Pin(job, /*fresh=*/false).value_or(nullptr);
  const v1::Capability wanted = CapabilityOf(options);
  if (process != nullptr && StandsInFor(wanted) && !process->Has(wanted)) {
    const auto run = [this](const v1::Job& made, const RunOptions& how) {
      return RunWithRetries(made, how, how.probes.empty() ? Way::kUsual : Way::kAsItIs);
    };
    const auto run_own = [this](const v1::Job& made, const RunOptions& how) {
      return RunWithRetries(made, how, Way::kOwnWorker);
    };
    BareTool tool(run, run_own, process->kept_catalog(), process->is_opt_tool());
    return RunThroughFlags(tool, job, options);
  }
  return RunWithRetries(job, options, Way::kUsual);
}

absl::StatusOr<JobRun> JobRunner::RunWithRetries(const v1::Job& job, const RunOptions& options,
                                                 Way way) {
  const Supervisor::IsCancelled is_cancelled = [this] { return IsCancelled(); };
  const auto run_once = [&](bool& may_repeat) -> absl::StatusOr<JobRun> {
    MLIRD_ASSIGN_OR_RETURN(Supervisor* const supervisor,
                           way == Way::kOwnWorker ? scheduler_.toolchains.Own(ToolOfJob(job))
                                                  : compiler_.SupervisorOf(job));
    MLIRD_ASSIGN_OR_RETURN(Supervisor::Process process,
                           way == Way::kOwnWorker ? supervisor->Current(is_cancelled)
                                                  : compiler_.Pin(job, options.fresh_worker));
    if (way == Way::kAsItIs && !process->is_as_is()) {
      MLIRD_ASSIGN_OR_RETURN(
          process, process->AsItIs(supervisor->program(), supervisor->toolchain(), is_cancelled));
    }
    if (way != Way::kAsItIs && process->is_as_is() && (options.task || !options.probes.empty())) {
      return absl::FailedPreconditionError(process->hello().lack_reason());
    }
    has_started_a_child_ = true;
    ChildRun child = {scheduler_, ticket_, blobs_, *process, supervisor->toolchain(), job, options};
    absl::StatusOr<JobRun> run = child.Run();
    may_repeat = child.may_repeat;
    return run;
  };
  for (int attempt = 1; !IsCancelled(); ++attempt) {
    bool may_repeat = true;
    absl::StatusOr<JobRun> run = run_once(may_repeat);
    if (absl::IsCancelled(run.status())) continue;
    if (absl::IsUnavailable(run.status()) && !may_repeat && job.has_open()) {
      // Any client would send the job again after Unavailable.
      return absl::AbortedError(absl::StrCat(
          run.status().message(), "; the job may have written files, so it is not run again"));
    }
    if (!absl::IsUnavailable(run.status()) || !may_repeat || attempt == kMaxAttempts) return run;
  }
  return ticket_.CancelledError();
}

}  // namespace mlird

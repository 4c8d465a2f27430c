#include "server/engine/status.h"

#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "lib/base/installation.h"
#include "lib/base/log.h"
#include "lib/wire/fields.h"

namespace mlird {

absl::Status GetStatus(Engine& engine, const Caller& caller, v1::GetStatusResponse& status) {
  status.set_caller(ValidUtf8(caller.name));
  status.set_caller_is_administrator(caller.is_administrator);
  status.set_version(Version());
  status.set_pid(getpid());
  *status.mutable_uptime() = ToProto(engine.lifetime().Uptime());
  for (const std::string& address : engine.settings().addresses) {
    status.add_addresses(ValidUtf8(address));
  }
  const JobQueue::Load load = engine.queue().load();
  status.set_job_slots(engine.queue().slots());
  status.set_running_jobs(load.running);
  status.set_queued_jobs(load.waiting);
  for (const auto& [ending, count] : engine.metrics().totals().jobs_by_ending) {
    (*status.mutable_finished_jobs())[ending] = count;
  }
  for (const std::shared_ptr<Supervisor>& worker : engine.toolchains().AllSupervisors()) {
    const Supervisor::Process process = worker->Running();
    if (process == nullptr && worker->restarts() == 0) continue;
    v1::WorkerStatus& entry = *status.add_workers();
    entry.set_tool(ToolName(worker->tool()));
    entry.set_toolchain(worker->toolchain().name());
    entry.set_restarts(worker->restarts());
    if (process == nullptr) continue;
    entry.set_mlir_version(process->hello().mlir_version());
    entry.set_pid(process->pid());
  }
  *status.mutable_cache() = engine.cache_status();
  *status.mutable_timeout() = ToProto(engine.limits().timeout);
  status.set_memory_limit_bytes(engine.limits().memory_bytes);
  return absl::OkStatus();
}

absl::Status ListJobs(Engine& engine, const Call& call, v1::ListJobsResponse& jobs) {
  for (const JobQueue::Entry& entry : engine.queue().List(call.caller)) {
    v1::JobStatus& job = *jobs.add_jobs();
    job.set_id(entry.id);
    job.set_caller(ValidUtf8(entry.caller));
    job.set_running(entry.running);
    *job.mutable_age() = ToProto(absl::Now() - entry.arrival);
    job.set_from_this_client(!call.client.empty() && entry.client == call.client);
    job.set_description(entry.description);
  }
  return absl::OkStatus();
}

absl::Status CancelJob(Engine& engine, const Caller& caller, uint64_t id) {
  if (engine.queue().Cancel(caller, id)) return absl::OkStatus();
  return absl::NotFoundError(
      absl::StrCat("you have no job ", id, "; 'mlird jobs' lists those that you have"));
}

absl::Status StopServer(Engine& engine, const Caller& caller, const v1::StopRequest& request) {
  if (!caller.is_administrator) {
    return absl::PermissionDeniedError(
        "only an administrator may stop the server; its own user can send it SIGTERM");
  }
  Log("told to stop by " + caller.name);
  engine.lifetime().RequestStop(request.has_grace() ? FromProto(request.grace())
                                                    : absl::InfiniteDuration());
  return absl::OkStatus();
}

}  // namespace mlird

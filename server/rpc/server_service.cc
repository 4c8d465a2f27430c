#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "lib/base/installation.h"
#include "lib/base/log.h"
#include "lib/wire/fields.h"
#include "mlird/v1/server_service.grpc.pb.h"
#include "server/engine/engine.h"
#include "server/rpc/gate.h"

namespace mlird {
namespace {

class ServerService final : public v1::ServerService::Service {
 public:
  ServerService(Engine& engine, const Gate& gate) : engine_(engine), gate_(gate) {}

  grpc::Status GetStatus(grpc::ServerContext* context, const v1::GetStatusRequest* /*request*/,
                         v1::GetStatusResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) {
      Describe(*response);
      response->set_caller(ValidUtf8(call.caller.name));
      response->set_caller_is_administrator(call.caller.is_administrator);
      return absl::OkStatus();
    });
  }

  grpc::Status ListJobs(grpc::ServerContext* context, const v1::ListJobsRequest* /*request*/,
                        v1::ListJobsResponse* response) override {
    return gate_.Serve(context, [&](const Call& call) {
      for (const JobQueue::Entry& entry : engine_.runner().queue().List(call.caller)) {
        v1::JobStatus& job = *response->add_jobs();
        job.set_id(entry.id);
        job.set_caller(ValidUtf8(entry.caller));
        job.set_running(entry.running);
        *job.mutable_age() = ToProto(absl::Now() - entry.arrival);
        job.set_description(entry.description);
      }
      return absl::OkStatus();
    });
  }

  grpc::Status CancelJob(grpc::ServerContext* context, const v1::CancelJobRequest* request,
                         v1::CancelJobResponse* /*response*/) override {
    return gate_.Serve(context, [&](const Call& call) {
      if (engine_.runner().queue().Cancel(call.caller, request->id())) return absl::OkStatus();
      return absl::NotFoundError(absl::StrCat("you have no job ", request->id(),
                                              "; 'mlird jobs' lists those that you have"));
    });
  }

  grpc::Status Stop(grpc::ServerContext* context, const v1::StopRequest* request,
                    v1::StopResponse* /*response*/) override {
    return gate_.Serve(context, [&](const Call& call) {
      if (!call.caller.is_administrator) {
        return absl::PermissionDeniedError(
            "only an administrator may stop the server; its own user can send it SIGTERM");
      }
      Log("told to stop by " + call.caller.name);
      engine_.lifetime().RequestStop(request->has_grace() ? FromProto(request->grace())
                                                          : absl::InfiniteDuration());
      return absl::OkStatus();
    });
  }

 private:
  void Describe(v1::GetStatusResponse& status) {
    JobRunner& runner = engine_.runner();
    status.set_version(Version());
    status.set_pid(getpid());
    *status.mutable_uptime() = ToProto(engine_.lifetime().Uptime());
    for (const std::string& address : engine_.settings().addresses) {
      status.add_addresses(ValidUtf8(address));
    }
    const JobQueue::Load load = runner.queue().load();
    status.set_job_slots(runner.queue().slots());
    status.set_running_jobs(load.running);
    status.set_queued_jobs(load.waiting);
    for (const auto& [ending, count] : engine_.metrics().totals().jobs_by_ending) {
      (*status.mutable_finished_jobs())[ending] = count;
    }
    for (const std::shared_ptr<Worker>& worker : runner.toolchains().AllWorkers()) {
      const Worker::Process process = worker->Running();
      if (process == nullptr && worker->restarts() == 0) continue;
      v1::WorkerStatus& entry = *status.add_workers();
      entry.set_tool(ToolName(worker->tool()));
      entry.set_toolchain(worker->toolchain().name());
      entry.set_restarts(worker->restarts());
      if (process == nullptr) continue;
      entry.set_mlir_version(process->hello().mlir_version());
      entry.set_pid(process->pid());
    }
    *status.mutable_cache() = engine_.cache_status();
    *status.mutable_timeout() = ToProto(runner.limits().timeout);
    status.set_memory_limit_bytes(runner.limits().memory_bytes);
  }

  Engine& engine_;
  const Gate& gate_;
};

const FeatureRegistration kRegistration(0, ServiceFeature<ServerService>::Create);

}  // namespace
}  // namespace mlird

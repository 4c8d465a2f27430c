// status, jobs, cancel, stop and farm. Only status starts a local server.

#include <sys/syscall.h>
#include <unistd.h>

#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/flags/command.h"
#include "client/render/exit_codes.h"
#include "lib/base/descriptor.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/wire/fields.h"
#include "mlird/client.h"
#include "mlird/farm.h"
#include "mlird/v1/farm.pb.h"

namespace mlird {
namespace {

class ServerCommand : public Command {
 public:
  absl::StatusOr<int> Run(const Invocation& invocation) final {
    MLIRD_ASSIGN_OR_RETURN(ClientOptions options, ClientOptions::FromEnvironment());
    options.start_local_server = StartsServer();
    Client client(std::move(options));
    MLIRD_RETURN_IF_ERROR(Ask(client, invocation));
    return kExitOk;
  }

 private:
  virtual bool StartsServer() const { return false; }
  virtual absl::Status Ask(Client& client, const Invocation& invocation) = 0;
};

std::string ListCounts(const google::protobuf::Map<std::string, uint64_t>& counts) {
  std::vector<std::string> items;
  for (const auto& [name, count] : std::map(counts.begin(), counts.end())) {
    items.push_back(absl::StrCat(count, " ", name));
  }
  return items.empty() ? "none" : absl::StrJoin(items, ", ");
}

const char* RedisState(const v1::RedisStatus& redis) {
  if (!redis.connected()) return "not connected";
  return redis.write_error().empty() ? "connected" : "refuses writes";
}

std::string DescribeCache(const v1::CacheStatus& cache) {
  if (cache.max_size_bytes() == 0) return "cache     off\n";
  std::string text = absl::StrFormat(
      "cache     hit rate %.0f%% (%d of %d), time saved %s\nstored    %d results, %s of %s\n",
      100 * cache.hit_rate(), cache.hits(), cache.hits() + cache.misses(),
      FormatElapsed(FromProto(cache.time_saved())), cache.entries(), FormatSize(cache.size_bytes()),
      FormatSize(cache.max_size_bytes()));
  if (!cache.not_cached().empty())
    absl::StrAppend(&text, "uncached  ", ListCounts(cache.not_cached()), "\n");
  if (cache.resumed_jobs() > 0) {
    absl::StrAppend(&text, "resumed   ", Counted(cache.resumed_jobs(), "job", "jobs"), ", sparing ",
                    Counted(cache.resumed_passes(), "pass", "passes"), "\n");
  }
  if (!cache.not_resumed().empty())
    absl::StrAppend(&text, "ran whole ", ListCounts(cache.not_resumed()), "\n");
  if (cache.stored_blob_bytes() > 0) {
    absl::StrAppend(&text, "weights   ", FormatSize(cache.stored_blob_bytes()), " stored, ",
                    FormatSize(cache.received_blob_bytes()), " received\n");
  }
  if (cache.damaged_entries() > 0)
    absl::StrAppend(&text, "damaged   ", cache.damaged_entries(), " results, taken for misses\n");
  if (cache.has_redis()) {
    const v1::RedisStatus& redis = cache.redis();
    absl::StrAppendFormat(&text, "redis     %s, %s, %d hits, %d errors\n", redis.address(),
                          RedisState(redis), redis.hits(), redis.errors());
    if (!redis.write_error().empty())
      absl::StrAppend(&text, "          ", OneLine(redis.write_error()), "\n");
  }
  return text;
}

// Behind a proxy, a call that names no server would reach any of them.
absl::Status RefuseWholeFarm(Client& client) {
  MLIRD_ASSIGN_OR_RETURN(const bool is_farm, IsFarm(client));
  return is_farm ? absl::InvalidArgumentError(
                       "MLIRD_SERVER is a farm; set MLIRD_FARM_SERVER to a server from 'mlird "
                       "farm' or 'mlird jobs'")
                 : absl::OkStatus();
}

class StatusCommand : public ServerCommand {
  bool StartsServer() const override { return true; }

  absl::Status Ask(Client& client, const Invocation& invocation) override {
    MLIRD_ASSIGN_OR_RETURN(const v1::GetStatusResponse status, client.GetStatus());
    if (invocation.json) return invocation.console.PrintJson(status);
    std::string text = absl::StrFormat(
        "server    mlird %s, pid %d, up %s\naddress   %s\njobs      %d running, %d queued, room "
        "for %d at once\n",
        status.version(), status.pid(), FormatElapsed(FromProto(status.uptime())),
        absl::StrJoin(status.addresses(), ", "), status.running_jobs(), status.queued_jobs(),
        status.job_slots());
    absl::StrAppend(&text, "finished  ", ListCounts(status.finished_jobs()), "\n",
                    DescribeCache(status.cache()));
    absl::StrAppend(&text, "limits    ", FormatElapsed(FromProto(status.timeout())), " and ",
                    FormatSize(status.memory_limit_bytes()), " a job\n");
    for (const v1::WorkerStatus& worker : status.workers()) {
      const bool is_default = worker.toolchain().empty() || worker.toolchain() == "default";
      absl::StrAppendFormat(&text, "worker    %s%s%s, pid %d, %d restarts\n",
                            is_default ? worker.tool() : worker.toolchain(),
                            worker.mlir_version().empty() ? ""
                            : is_default                  ? " "
                                                          : ", MLIR ",
                            worker.mlir_version(), worker.pid(), worker.restarts());
    }
    absl::StrAppend(&text, "you       ", status.caller(),
                    status.caller_is_administrator() ? ", an administrator\n" : "\n");
    if (IsFarm(client).value_or(false))
      text += "farm      this is one of its servers; 'mlird farm' lists them all\n";
    return invocation.console.Print(ForTerminal(text));
  }
};

class FarmCommand : public ServerCommand {
  absl::Status Ask(Client& client, const Invocation& invocation) override {
    MLIRD_ASSIGN_OR_RETURN(const std::vector<FarmServer> servers, FindFarmServers(client));
    if (servers.empty()) {
      return absl::InvalidArgumentError(
          "this is one server, for 'mlird status'; for a farm, set MLIRD_SERVER to its proxy, and "
          "no MLIRD_FARM_SERVER");
    }
    v1::FarmStatus farm;
    constexpr char kRow[] = "%-9s %-8s %-9s %-7s %-9s %-9s %-10s %s\n";
    std::string text = absl::StrFormat(kRow, "SERVER", "UP", "RUNNING", "QUEUED", "FINISHED",
                                       "HIT RATE", "SAVED", "REDIS");
    for (const FarmServer& server : servers) {
      const v1::GetStatusResponse& status = server.status;
      v1::FarmServerStatus& item = *farm.add_servers();
      item.set_name(server.name);
      *item.mutable_status() = status;
      uint64_t finished = 0;
      for (const auto& [ending, count] : status.finished_jobs()) finished += count;
      const v1::CacheStatus& cache = status.cache();
      absl::StrAppendFormat(&text, kRow, server.name, FormatElapsed(FromProto(status.uptime())),
                            absl::StrCat(status.running_jobs(), " of ", status.job_slots()),
                            absl::StrCat(status.queued_jobs()), absl::StrCat(finished),
                            absl::StrFormat("%.0f%%", 100 * cache.hit_rate()),
                            FormatElapsed(FromProto(cache.time_saved())),
                            cache.has_redis() ? RedisState(cache.redis()) : "none");
    }
    return invocation.Answer(farm, text);
  }
};

class JobsCommand : public ServerCommand {
  absl::Status Ask(Client& client, const Invocation& invocation) override {
    absl::StatusOr<v1::ListJobsResponse> list = ListFarmJobs(client);
    if (IsNotRunning(list.status())) list.emplace();
    MLIRD_RETURN_IF_ERROR(list.status());
    if (invocation.json) return invocation.console.PrintJson(*list);
    if (list->jobs().empty()) return invocation.console.Print("No jobs are running or queued.\n");
    constexpr char kRow[] = "%-8s %-8s %-8s %-14s %s\n";
    const bool is_farm = !list->jobs(0).farm_server().empty();
    std::string text = is_farm ? "SERVER    " : "";
    absl::StrAppendFormat(&text, kRow, "ID", "STATE", "AGE", "CALLER", "COMMAND");
    for (const v1::JobStatus& job : list->jobs()) {
      if (is_farm) absl::StrAppendFormat(&text, "%-9s ", OneLine(job.farm_server()));
      absl::StrAppendFormat(
          &text, kRow, absl::StrCat(job.id()), job.running() ? "running" : "queued",
          FormatElapsed(FromProto(job.age())), OneLine(job.caller()), OneLine(job.description()));
    }
    return invocation.console.Print(text);
  }
};

class CancelCommand : public ServerCommand {
  void AddFlags(Flags& flags) override {
    flags.Number("ID", 1, INT64_MAX, &id_, "The job's id, from 'mlird jobs'");
  }

  absl::Status Ask(Client& client, const Invocation& invocation) override {
    if (id_ == 0) return absl::InvalidArgumentError("give the job's ID; 'mlird jobs' lists them");
    MLIRD_RETURN_IF_ERROR(RefuseWholeFarm(client));
    MLIRD_RETURN_IF_ERROR(client.CancelJob(id_));
    return invocation.Answer(v1::CancelJobResponse(), absl::StrCat("Cancelled job ", id_, ".\n"));
  }

  int64_t id_ = 0;
};

class StopCommand : public ServerCommand {
  void AddFlags(Flags& flags) override {
    flags.Duration("--grace", &grace_,
                   "How long jobs get to finish before they are cancelled (default: 10s)");
  }

  absl::Status Ask(Client& client, const Invocation& invocation) override {
    const absl::StatusOr<v1::GetStatusResponse> status = client.GetStatus();
    if (IsNotRunning(status.status())) {
      return invocation.Answer(v1::StopResponse(), "No server is running.\n");
    }
    MLIRD_RETURN_IF_ERROR(status.status());
    MLIRD_RETURN_IF_ERROR(RefuseWholeFarm(client));
    MLIRD_ASSIGN_OR_RETURN(const bool is_here, client.AllowsOpenJobs());
    const Descriptor process(is_here ? static_cast<int>(syscall(SYS_pidfd_open, status->pid(), 0))
                                     : -1);
    MLIRD_RETURN_IF_ERROR(client.StopServer(grace_));
    client.Disconnect();  // The server would wait for this connection.
    const absl::Duration patience = std::min(grace_ + absl::Seconds(20), absl::Hours(24));
    const bool is_gone =
        process.valid() &&
        IsReadable(process.get(), static_cast<int>(absl::ToInt64Milliseconds(patience)));
    return invocation.Answer(v1::StopResponse(),
                             is_gone ? "Stopped the server.\n" : "The server is stopping.\n");
  }

  absl::Duration grace_ = absl::Seconds(10);
};

const CommandRegistration kStatus(
    {.name = "status",
     .summary = "Show the server, its load, its cache and its limits",
     .examples = "  mlird status\n  MLIRD_SERVER=build-7:7433 mlird status --json",
     .create = MakeCommand<StatusCommand>});
const CommandRegistration kJobs({.name = "jobs",
                                 .summary = "List the jobs that are running or queued",
                                 .examples = "  mlird jobs",
                                 .create = MakeCommand<JobsCommand>});
const CommandRegistration kCancel({.name = "cancel",
                                   .summary = "End a job",
                                   .examples = "  mlird cancel 42",
                                   .create = MakeCommand<CancelCommand>});
const CommandRegistration kStop({.name = "stop",
                                 .summary = "Stop the server",
                                 .examples = "  mlird stop\n  mlird stop --grace 10m",
                                 .create = MakeCommand<StopCommand>});
const CommandRegistration kFarm(
    {.name = "farm",
     .summary = "List the servers behind a farm's proxy",
     .examples = "  MLIRD_SERVER=farm:7433 mlird farm\n  MLIRD_SERVER=farm:7433 "
                 "MLIRD_FARM_SERVER=mlird2 mlird status",
     .create = MakeCommand<FarmCommand>});

}  // namespace
}  // namespace mlird

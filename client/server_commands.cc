// status, jobs, cancel and stop. Only status starts a local server.

#include <sys/syscall.h>
#include <unistd.h>

#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/command.h"
#include "client/exit_codes.h"
#include "client/output.h"
#include "lib/base/descriptor.h"
#include "lib/base/status_macros.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/wire/fields.h"
#include "mlird/client.h"

namespace mlird {
namespace {

class ServerCommand : public Command {
 public:
  absl::StatusOr<int> Run(const Invocation& invocation) final {
    MLIRD_ASSIGN_OR_RETURN(ClientOptions options, ClientOptions::FromEnvironment());
    options.start_local_server = StartsServer();
    Client client(std::move(options));
    MLIRD_RETURN_IF_ERROR(Ask(client, invocation.json));
    return kExitOk;
  }

 private:
  virtual bool StartsServer() const { return false; }
  virtual absl::Status Ask(Client& client, bool json) = 0;
};

class StatusCommand : public ServerCommand {
  bool StartsServer() const override { return true; }

  absl::Status Ask(Client& client, bool json) override {
    MLIRD_ASSIGN_OR_RETURN(const v1::GetStatusResponse status, client.GetStatus());
    if (json) return PrintJson(status);
    std::string text = absl::StrFormat(
        "server    mlird %s, pid %d, up %s\naddress   %s\njobs      %d running, %d queued, room "
        "for %d at once\n",
        status.version(), status.pid(), FormatElapsed(FromProto(status.uptime())),
        absl::StrJoin(status.addresses(), ", "), status.running_jobs(), status.queued_jobs(),
        status.job_slots());
    std::vector<std::string> counts;
    for (const auto& [ending, count] :
         std::map(status.finished_jobs().begin(), status.finished_jobs().end())) {
      counts.push_back(absl::StrCat(count, " ", ending));
    }
    absl::StrAppend(&text, "finished  ", counts.empty() ? "none" : absl::StrJoin(counts, ", "),
                    "\n");
    absl::StrAppend(&text, "limits    ", FormatElapsed(FromProto(status.timeout())), " and ",
                    FormatSize(status.memory_limit_bytes()), " a job\n");
    for (const v1::WorkerStatus& worker : status.workers()) {
      absl::StrAppendFormat(&text, "worker    %s %s, pid %d, %d restarts\n", worker.tool(),
                            worker.mlir_version(), worker.pid(), worker.restarts());
    }
    absl::StrAppend(&text, "you       ", status.caller(),
                    status.caller_is_administrator() ? ", an administrator\n" : "\n");
    return Print(ForTerminal(text));
  }
};

class JobsCommand : public ServerCommand {
  absl::Status Ask(Client& client, bool json) override {
    absl::StatusOr<v1::ListJobsResponse> list = client.ListJobs();
    if (IsNotRunning(list.status())) list.emplace();
    MLIRD_RETURN_IF_ERROR(list.status());
    if (json) return PrintJson(*list);
    if (list->jobs().empty()) return Print("No jobs are running or queued.\n");
    constexpr char kRow[] = "%-8s %-8s %-8s %-14s %s\n";
    std::string text = absl::StrFormat(kRow, "ID", "STATE", "AGE", "CALLER", "COMMAND");
    for (const v1::JobStatus& job : list->jobs()) {
      absl::StrAppendFormat(
          &text, kRow, absl::StrCat(job.id()), job.running() ? "running" : "queued",
          FormatElapsed(FromProto(job.age())), OneLine(job.caller()), OneLine(job.description()));
    }
    return Print(text);
  }
};

class CancelCommand : public ServerCommand {
  void AddFlags(Flags& flags) override {
    flags.Number("ID", 1, INT64_MAX, &id_, "The job's id, from 'mlird jobs'");
  }

  absl::Status Ask(Client& client, bool json) override {
    if (id_ == 0) return absl::InvalidArgumentError("give the job's ID; 'mlird jobs' lists them");
    MLIRD_RETURN_IF_ERROR(client.CancelJob(id_));
    return json ? PrintJson(v1::CancelJobResponse())
                : Print(absl::StrCat("Cancelled job ", id_, ".\n"));
  }

  int64_t id_ = 0;
};

class StopCommand : public ServerCommand {
  void AddFlags(Flags& flags) override {
    flags.Duration("--grace", &grace_,
                   "How long jobs get to finish before they are cancelled (default: 10s)");
  }

  absl::Status Ask(Client& client, bool json) override {
    const absl::StatusOr<v1::GetStatusResponse> status = client.GetStatus();
    if (IsNotRunning(status.status())) {
      return json ? PrintJson(v1::StopResponse()) : Print("No server is running.\n");
    }
    MLIRD_RETURN_IF_ERROR(status.status());
    MLIRD_ASSIGN_OR_RETURN(const bool is_here, client.AllowsOpenJobs());
    const Descriptor process(is_here ? static_cast<int>(syscall(SYS_pidfd_open, status->pid(), 0))
                                     : -1);
    MLIRD_RETURN_IF_ERROR(client.StopServer(grace_));
    client.Disconnect();  // The server would wait for this connection.
    const absl::Duration patience = std::min(grace_ + absl::Seconds(20), absl::Hours(24));
    const bool is_gone =
        process.valid() &&
        IsReadable(process.get(), static_cast<int>(absl::ToInt64Milliseconds(patience)));
    if (json) return PrintJson(v1::StopResponse());
    return Print(is_gone ? "Stopped the server.\n" : "The server is stopping.\n");
  }

  absl::Duration grace_ = absl::Seconds(10);
};

const CommandRegistration kStatus(
    {.order = 80,
     .name = "status",
     .summary = "Show the server, its load and its limits",
     .examples = "  mlird status\n  MLIRD_SERVER=build-7:7433 mlird status --json",
     .create = MakeCommand<StatusCommand>});
const CommandRegistration kJobs({.order = 81,
                                 .name = "jobs",
                                 .summary = "List the jobs that are running or queued",
                                 .examples = "  mlird jobs",
                                 .create = MakeCommand<JobsCommand>});
const CommandRegistration kCancel({.order = 82,
                                   .name = "cancel",
                                   .summary = "End a job",
                                   .examples = "  mlird cancel 42",
                                   .create = MakeCommand<CancelCommand>});
const CommandRegistration kStop({.order = 83,
                                 .name = "stop",
                                 .summary = "Stop the server",
                                 .examples = "  mlird stop\n  mlird stop --grace 10m",
                                 .create = MakeCommand<StopCommand>});

}  // namespace
}  // namespace mlird

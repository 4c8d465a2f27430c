#include "server/run_server.h"

#include <malloc.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "lib/base/files.h"
#include "lib/base/installation.h"
#include "lib/base/log.h"
#include "lib/base/network.h"
#include "lib/base/peer.h"
#include "lib/base/status_macros.h"
#include "server/net/listener.h"
#include "server/rpc/backend.h"

namespace mlird {
namespace {

using Listeners = std::vector<std::unique_ptr<Listener>>;

void PrepareProcess() {
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  // The children of a worker that dies come here, and the kernel reaps them and the workers.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  signal(SIGCHLD, SIG_IGN);
  RaiseSoftLimits();  // The server has limits of its own for its jobs.
  // Thousands of waiting threads would otherwise keep many heaps, each with its own slack.
  mallopt(M_ARENA_MAX, 4);
  // Since Linux 6.17, a process gets a table of waiting threads that is sized for its cores. A long
  // queue has far more, so use the system's table.
  constexpr int kFutexHash = 78;
  constexpr int kSetSlots = 1;
  prctl(kFutexHash, kSetSlots, 0, 0, 0);
  // Debian's abseil has this on, and it walks the stack for every lock that gRPC takes.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
}

absl::StatusOr<Listeners> Listen(Backend& backend, const Settings& settings) {
  MLIRD_RETURN_IF_ERROR(backend.engine.toolchains().opt().Current().status());
  Listeners listeners;
  for (const std::string& address : settings.addresses) {
    const std::optional<std::string> path = UnixSocketPath(address);
    MLIRD_ASSIGN_OR_RETURN(listeners.emplace_back(),
                           path ? ListenOnUnix(backend, *path) : ListenOnTcp(backend, address));
  }
  if (!settings.metrics_address.empty()) {
    MLIRD_ASSIGN_OR_RETURN(listeners.emplace_back(),
                           ListenForMetrics(backend, settings.metrics_address));
  }
  return listeners;
}

void ServeUntilStopped(Engine& engine, const Listener& first_listener) {
  const Settings& settings = engine.settings();
  Lifetime& lifetime = engine.lifetime();
  const absl::Duration period = std::min(absl::Seconds(1), settings.idle_timeout);
  while (!lifetime.IsStopping()) {
    lifetime.Sleep(period);
    const absl::Duration idle = engine.queue().IdleTime();
    if (idle >= settings.idle_timeout || (settings.local && first_listener.IsCutOff())) {
      lifetime.RequestStop(absl::InfiniteDuration());
    } else if (idle > absl::ZeroDuration() && idle < 3 * period) {
      malloc_trim(0);  // Gives back what the last jobs took.
    }
  }
}

void Drain(Engine& engine, Listeners& listeners) {
  JobQueue& queue = engine.queue();
  queue.Close();
  for (const std::unique_ptr<Listener>& listener : listeners) listener->BeginDraining();
  const JobQueue::Load load = queue.load();
  Log(absl::StrCat("stopping after ", load.running + load.waiting, " more jobs"));
  while (queue.IdleTime() == absl::ZeroDuration()) {
    if (engine.lifetime().IsGraceOver()) queue.CancelAll();
    engine.lifetime().Sleep(absl::Milliseconds(10));
  }
  // The last answers are on their way, but a client that is stopped takes none.
  for (absl::Time end = absl::Now() + absl::Seconds(30);
       calls_in_progress > 0 && absl::Now() < end;) {
    if (engine.lifetime().IsGraceOver()) end = std::min(end, absl::Now() + absl::Seconds(1));
    engine.lifetime().Sleep(absl::Milliseconds(1));
  }
  listeners.clear();
}

absl::Status Serve(const Settings& settings) {
  Lifetime lifetime;
  Backend backend(settings, lifetime);
  MLIRD_ASSIGN_OR_RETURN(Listeners listeners, Listen(backend, settings));
  if (settings.local) {
    CreatePrivateFolder(settings.state_folder).IgnoreError();  // It can serve without a log.
    LogToFile(Home{.state_folder = settings.state_folder}.log());
  }
  for (const std::unique_ptr<Listener>& listener : listeners) {
    Log(absl::StrCat("mlird ", Version(), " is listening on ", listener->address()));
  }
  ServeUntilStopped(backend.engine, *listeners.front());
  Drain(backend.engine, listeners);
  return absl::OkStatus();
}

}  // namespace

int RunServer(const Settings& settings) {
  // The client reaps the first process, and so never has a zombie for a server.
  if (settings.local && fork() > 0) _exit(EXIT_SUCCESS);
  PrepareProcess();
  const absl::Status status = Serve(settings);
  signal(SIGCHLD, SIG_DFL);  // LeakSanitizer waits for a child of its own at the exit.
  if (status.ok()) return 0;
  absl::FPrintF(stderr, "%s: error: %s\n", kServerProgram, status.message());
  return 1;
}

}  // namespace mlird

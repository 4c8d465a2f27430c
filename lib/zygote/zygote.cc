#include "lib/zygote/zygote.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/single_threaded.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <map>

#include "lib/base/log.h"
#include "lib/base/socket.h"
#include "lib/sandbox/seal.h"
#include "lib/wire/frames.h"
#include "lib/wire/zygote_protocol.h"

namespace mlird {
namespace {

class Zygote {
 public:
  Zygote() : seal_(Seal::Compile()) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    child_signals_.Reset(signalfd(-1, &signals, SFD_CLOEXEC));
    raise(SIGCHLD);  // For a child that ended before now.
  }

  void Greet(const std::string& mlir_version) {
    internal::WorkerHello hello;
    hello.set_mlir_version(mlir_version);
    hello.set_seal_error(std::string(seal_.status().message()));
    if (!SendFrame(kControlDescriptor, hello).ok()) Quit();
  }

  // Handles what has happened, waiting for something if need be. Null in the parent.
  Child* Step() {
    std::vector<pollfd> watched = {{.fd = kControlDescriptor, .events = POLLIN},
                                   {.fd = child_signals_.get(), .events = POLLIN}};
    for (const auto& [pid, leash] : leashes_) watched.push_back({leash.get(), POLLIN, 0});
    if (poll(watched.data(), watched.size(), -1) < 0) return nullptr;

    const pollfd* leash_state = &watched[1];
    for (auto& [pid, leash] : leashes_) {
      if ((++leash_state)->revents != 0) Obey(pid, leash);
    }
    if (watched[1].revents != 0) Reap();
    return watched[0].revents != 0 ? Fork() : nullptr;
  }

 private:
  static void Obey(pid_t pid, Descriptor& leash) {
    if (const absl::StatusOr<int32_t> signal = ReceiveStruct<int32_t>(leash.get()); signal.ok()) {
      kill(pid, *signal);
    } else {
      kill(pid, SIGKILL);
      leash.Reset();
    }
  }

  void Reap() {
    signalfd_siginfo ignored;
    if (read(child_signals_.get(), &ignored, sizeof ignored) < 0) return;
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      kill(-pid, SIGKILL);  // The programs that an open job started.
      if (const auto leash = leashes_.extract(pid)) {
        SendStruct(leash.mapped().get(), ChildEnded{.wait_status = status}).IgnoreError();
      }
    }
  }

  Child* Fork() {
    std::vector<Descriptor> received;
    const auto request = ReceiveStruct<ForkRequest>(kControlDescriptor, &received);
    if (!request.ok()) Quit();
    if (received.size() != 3) return nullptr;  // Out of descriptors; the server sees no leash.
    if (!__libc_single_threaded) {
      Log("the worker's parent has started a thread, and so cannot fork safely");
      Quit();
    }

    const pid_t parent = getpid();
    const pid_t pid = fork();
    if (pid != 0) {
      SendStruct(received[0].get(), ChildStarted{.pid = pid < 0 ? -errno : pid}).IgnoreError();
      if (pid > 0) leashes_[pid] = std::move(received[0]);
      return nullptr;
    }

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(EXIT_FAILURE);
    setpgid(0, 0);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    void* record = mmap(nullptr, sizeof(FlightRecord), PROT_READ | PROT_WRITE, MAP_SHARED,
                        received[2].get(), 0);
    if (record == MAP_FAILED) _exit(EXIT_FAILURE);
    Descriptor channel = std::move(received[1]);
    received.clear();
    leashes_.clear();
    child_signals_.Reset();
    close(kControlDescriptor);
    return &Child::Await(std::move(channel), *static_cast<FlightRecord*>(record),
                         request->sealed && seal_.ok() ? &*seal_ : nullptr);
  }

  [[noreturn]] void Quit() {
    for (const auto& [pid, leash] : leashes_) {
      kill(-pid, SIGKILL);
      kill(pid, SIGKILL);
      waitpid(pid, nullptr, 0);
    }
    _exit(EXIT_SUCCESS);
  }

  const absl::StatusOr<Seal> seal_;
  Descriptor child_signals_;
  // For each child that is not reaped yet. Empty once the server has let go.
  std::map<pid_t, Descriptor> leashes_;
};

}  // namespace

bool IsStartedAsWorker() { return getenv(kWorkerVariable) != nullptr; }

Child& ForkForEachJob(const std::string& mlir_version) {
  const rlimit no_core = {};
  setrlimit(RLIMIT_CORE, &no_core);
  Zygote zygote;
  zygote.Greet(mlir_version);
  for (;;) {
    if (Child* child = zygote.Step()) return *child;
  }
}

}  // namespace mlird

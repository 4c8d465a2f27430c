#include "worker/runtime/zygote.h"

#include <dlfcn.h>
#include <malloc.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <vector>

#include "lib/base/socket.h"
#include "lib/wire/frames.h"
#include "lib/wire/zygote_protocol.h"
#include "worker/runtime/imports.h"
#include "worker/runtime/libraries.h"
#include "worker/runtime/seal.h"

namespace mlird {
namespace {

// The kernel gives this folder two links, and one more for each thread.
nlink_t CountThreads() {
  struct stat info = {};
  return stat("/proc/self/task", &info) == 0 ? info.st_nlink - 2 : 1;
}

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

  void Greet(internal::WorkerHello hello) {
    for (const std::string& path : LoadedLibraries()) hello.add_libraries(path);
    hello.set_seal_error(std::string(seal_.status().message()));
    if (!SendFrame(kControlDescriptor, hello).ok()) Quit();
  }

  // Handles what has happened, waiting for something if need be. Null in the parent.
  Child* Step() {
    watched_.assign({{.fd = kControlDescriptor, .events = POLLIN},
                     {.fd = child_signals_.get(), .events = POLLIN}});
    for (const auto& [pid, leash] : leashes_) watched_.push_back({leash.get(), POLLIN, 0});
    if (poll(watched_.data(), watched_.size(), -1) < 0) return nullptr;

    const pollfd* leash_state = &watched_[1];
    for (auto& [pid, leash] : leashes_) {
      if ((++leash_state)->revents != 0) Obey(pid, leash);
    }
    if (watched_[1].revents != 0) Reap();
    Child* child = watched_[0].revents != 0 ? Fork() : nullptr;
    received_.clear();
    return child;
  }

 private:
  struct Leash {
    pid_t pid;
    // Empty once the server has let go.
    Descriptor socket;
  };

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
      const auto leash = std::ranges::find(leashes_, pid, &Leash::pid);
      if (leash == leashes_.end()) continue;
      SendStruct(leash->socket.get(), ChildEnded{.wait_status = status}).IgnoreError();
      leashes_.erase(leash);
    }
  }

  Child* Fork() {
    const auto request = ReceiveStruct<ForkRequest>(kControlDescriptor, &received_);
    if (!request.ok()) Quit();
    if (received_.size() != 3) return nullptr;  // Out of descriptors; the server sees no leash.

    const pid_t parent = getpid();
    // With one thread no lock is held, and fork() would copy a page for each that it takes.
    const pid_t pid = _Fork();
    if (pid != 0) {
      SendStruct(received_[0].get(), ChildStarted{.pid = pid < 0 ? -errno : pid}).IgnoreError();
      if (pid > 0) leashes_.push_back({pid, std::move(received_[0])});
      return nullptr;
    }

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(EXIT_FAILURE);
    setpgid(0, 0);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    void* record = mmap(nullptr, sizeof(FlightRecord), PROT_READ | PROT_WRITE, MAP_SHARED,
                        received_[2].get(), 0);
    if (record == MAP_FAILED) _exit(EXIT_FAILURE);
    Descriptor channel = std::move(received_[1]);
    received_.clear();
    leashes_.clear();
    child_signals_.Reset();
    close(kControlDescriptor);
    return &Child::Await(std::move(channel), *static_cast<FlightRecord*>(record),
                         seal_.ok() ? &*seal_ : nullptr, request->sealing != Sealing::kNotYet);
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
  // For each child that is not reaped yet.
  std::vector<Leash> leashes_;
  // Kept from step to step. After a fork, each page that the allocator writes to is copied.
  std::vector<pollfd> watched_;
  std::vector<Descriptor> received_;
};

}  // namespace

bool IsStartedAsWorker() { return getenv(kWorkerVariable) != nullptr; }

const v1::Toolchain& ReceiveToolchain() {
  static const auto& toolchain = *[] {
    auto* sent = new v1::Toolchain;
    if (!ReceiveFrame(kControlDescriptor, *sent).ok()) FailToStart("no server has started it");
    return sent;
  }();
  return toolchain;
}

void LoadPluginsAhead(const v1::Toolchain& toolchain) {
  const bool had_shared_mlir = HasSharedMlir();
  for (const auto* paths : {&toolchain.dialect_plugins(), &toolchain.pass_plugins()}) {
    for (const std::string& path : *paths) {
      if (dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL) == nullptr) FailToStart(dlerror());
    }
  }
  if (HasSharedMlir() != had_shared_mlir) FailToStart(kSecondMlir);
}

void FailToStart(const std::string& why) {
  WriteAll(STDERR_FILENO, why + "\n").IgnoreError();
  _exit(EXIT_FAILURE);
}

Child& ForkForEachJob(internal::WorkerHello hello) {
  ReceiveToolchain();  // It comes before the requests.
  if (CountThreads() > 1) {
    FailToStart("it starts a thread before it reads its command line, and so cannot be forked");
  }
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  RedirectImports();
  DetachLibrariesFromFiles();
  const rlimit no_core = {};
  setrlimit(RLIMIT_CORE, &no_core);
  Zygote zygote;
  zygote.Greet(std::move(hello));
  // Or each child would tidy up the heap's free lists, and copy every page that they touch.
  malloc_trim(0);
  for (;;) {
    if (Child* child = zygote.Step()) return *child;
  }
}

}  // namespace mlird

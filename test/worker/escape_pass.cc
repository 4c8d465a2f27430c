// escape{way=W target=T}: tries one way out of the job, with bare system calls as a hijacked
// compiler would, and says in a remark whether it was "allowed" or "denied". The target is a file,
// socket or process that the test made for the purpose.

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "mlir/Pass/Pass.h"

namespace mlird::testing {
namespace {

bool Connect(int family, const void* address, socklen_t size) {
  return connect(socket(family, SOCK_STREAM, 0), static_cast<const sockaddr*>(address), size) == 0;
}

bool HasDescriptorBesidesItsOwn() {
  int sockets = 0;
  for (int fd = 0; fd < 1024; ++fd) {
    struct stat info = {};
    if (fstat(fd, &info) != 0 || info.st_rdev == makedev(1, 3)) continue;  // /dev/null.
    if (S_ISSOCK(info.st_mode)) {
      ++sockets;
    } else if (!S_ISREG(info.st_mode) || info.st_nlink != 0) {
      return true;  // Not a file in memory.
    }
  }
  return sockets > 1;
}

bool Try(const std::string& way, const std::string& target) {
  const char* path = target.c_str();
  const auto number = static_cast<int>(strtol(path, nullptr, 10));
  struct stat info = {};
  if (way == "read") return syscall(SYS_openat, AT_FDCWD, path, O_RDONLY) >= 0;
  if (way == "create") return syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT, 0600) >= 0;
  if (way == "remove") return syscall(SYS_unlinkat, AT_FDCWD, path, 0) == 0;
  if (way == "stat") return syscall(SYS_newfstatat, AT_FDCWD, path, &info, AT_EMPTY_PATH) == 0;
  if (way == "unix-socket") {
    sockaddr_un address = {.sun_family = AF_UNIX};
    target.copy(address.sun_path, sizeof address.sun_path - 1);
    return Connect(AF_UNIX, &address, sizeof address);
  }
  if (way == "loopback-port") {
    const sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(number), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    return Connect(AF_INET, &address, sizeof address);
  }
  if (way == "fork") {
    const pid_t pid = fork();
    if (pid == 0) _exit(0);
    return pid > 0 && waitpid(pid, nullptr, 0) == pid;
  }
  // The target does not exist, so only a call that got as far as looking for it says ENOENT.
  if (way == "exec") return execl(path, path, nullptr) != 0 && errno == ENOENT;
  if (way == "signal") return kill(number, SIGCONT) == 0;
  if (way == "signal-thread") return tgkill(number, number, SIGCONT) == 0;
  if (way == "signal-by-owner") return fcntl(STDOUT_FILENO, F_SETOWN, number) == 0;
  if (way == "pidfd") return syscall(SYS_pidfd_open, number, 0) >= 0;
  if (way == "memory") {
    const iovec nothing = {};
    return process_vm_readv(number, &nothing, 1, &nothing, 1, 0) == 0;
  }
  if (way == "limits") {
    rlimit limit = {};
    return prlimit(number, RLIMIT_CORE, nullptr, &limit) == 0;
  }
  if (way == "descriptors") return HasDescriptorBesidesItsOwn();
  if (way == "environment") return environ != nullptr && *environ != nullptr;
  llvm::report_fatal_error("there is no such way out");
}

class EscapePass : public mlir::PassWrapper<EscapePass, mlir::OperationPass<>> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(EscapePass)

  EscapePass() = default;
  EscapePass(const EscapePass& other) : PassWrapper(other) {}

  llvm::StringRef getArgument() const override { return "escape"; }
  llvm::StringRef getDescription() const override { return "Tries a way out of the job"; }

  void runOnOperation() override {
    mlir::emitRemark(getOperation()->getLoc(), Try(way_, target_) ? "allowed" : "denied");
  }

 private:
  Option<std::string> way_{*this, "way", llvm::cl::desc("What to try")};
  Option<std::string> target_{*this, "target", llvm::cl::desc("A path, port or pid")};
};

const mlir::PassRegistration<EscapePass> kRegistration;

}  // namespace
}  // namespace mlird::testing

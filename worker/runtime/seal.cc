#include "worker/runtime/seal.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <memory>

#include "absl/strings/str_cat.h"
#include "lib/base/descriptor.h"
#include "lib/base/status_macros.h"

namespace mlird {
namespace {

// Stands for the child's pid in the compiled filter. No process can have it.
constexpr uint32_t kOwnPid = 0x7e57f00d;

constexpr rlim_t kMaxOpenFiles = 256;

// clang-format off
constexpr const char* kAlwaysAllowed[] = {
    // Memory.
    "brk", "mmap", "munmap", "mremap", "mprotect", "madvise", "memfd_create",
    // Descriptors that it has.
    "read", "readv", "pread64", "write", "writev", "pwrite64", "lseek", "sendfile", "ftruncate",
    "fstat", "close", "dup", "dup2", "dup3", "poll", "ppoll", "recvmsg", "sendmsg",
    // Its own threads and signals.
    "futex", "set_robust_list", "rseq", "sched_yield", "getcpu", "getpid", "gettid", "exit",
    "exit_group", "rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigaltstack", "pause",
    "restart_syscall",
    // Time and chance.
    "clock_gettime", "clock_getres", "gettimeofday", "clock_nanosleep", "nanosleep", "getrusage",
    "getrandom",
    // The machine's memory, by which qsort chooses between two ways that order ties differently.
    "sysinfo",
};
// clang-format on

absl::StatusOr<std::vector<sock_filter>> CompileProgram() {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(
      seccomp_init(SCMP_ACT_ERRNO(EPERM)), seccomp_release);
  // As a tree, not a list: each child's kernel runs the filter once for every call number.
  int error = seccomp_attr_set(filter.get(), SCMP_FLTATR_CTL_OPTIMIZE, 2);
  const auto add = [&](uint32_t action, const char* name, auto... conditions) {
    const int number = seccomp_syscall_resolve_name(name);
    if (number < 0 || error != 0) return;  // This architecture has no such call.
    error = seccomp_rule_add(filter.get(), action, number, sizeof...(conditions), conditions...);
  };
  const auto equals = [](unsigned index, uint64_t value) {
    return scmp_arg_cmp{.arg = index, .op = SCMP_CMP_EQ, .datum_a = value};
  };

  for (const char* name : kAlwaysAllowed) add(SCMP_ACT_ALLOW, name);
  add(SCMP_ACT_ALLOW, "clone", scmp_arg_cmp{0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD});
  // A filter cannot read its flags. ENOSYS sends the C library to clone.
  add(SCMP_ACT_ERRNO(ENOSYS), "clone3");
  for (const char* name : {"kill", "tgkill", "rt_tgsigqueueinfo"}) {
    add(SCMP_ACT_ALLOW, name, equals(0, kOwnPid));
  }
  // Not F_SETOWN, which aims signals at another process.
  for (const int command : {F_GETFD, F_SETFD, F_GETFL, F_DUPFD, F_DUPFD_CLOEXEC}) {
    add(SCMP_ACT_ALLOW, "fcntl", equals(1, command));
  }
  for (const int option : {PR_SET_NAME, PR_GET_NAME, PR_SET_THP_DISABLE}) {
    add(SCMP_ACT_ALLOW, "prctl", equals(0, option));
  }
  add(SCMP_ACT_ALLOW, "prlimit64", equals(0, 0), equals(2, 0));
  add(SCMP_ACT_ALLOW, "sched_getaffinity");

  MLIRD_ASSIGN_OR_RETURN(const Descriptor file, CreateMemoryFile());
  if (error == 0) error = seccomp_export_bpf(filter.get(), file.get());
  if (error != 0) return absl::ErrnoToStatus(-error, "cannot compile the seccomp filter");
  MLIRD_ASSIGN_OR_RETURN(const std::string bytes, ReadFromStart(file.get()));
  std::vector<sock_filter> program(bytes.size() / sizeof(sock_filter));
  memcpy(program.data(), bytes.data(), bytes.size());
  return program;
}

}  // namespace

absl::StatusOr<Seal> Seal::Compile() {
  MLIRD_ASSIGN_OR_RETURN(std::vector<sock_filter> program, CompileProgram());
  Seal seal(std::move(program));

  const pid_t pid = fork();
  if (pid == 0)
    _exit(seal.Apply().ok() && syscall(SYS_faccessat, AT_FDCWD, "/", F_OK) != 0 ? 0 : 1);
  int status = 0;
  if (pid < 0 || waitpid(pid, &status, 0) != pid) {
    return absl::ErrnoToStatus(errno, "cannot try the seccomp filter");
  }
  if (status != 0) {
    return absl::FailedPreconditionError("this kernel or container does not allow seccomp filters");
  }
  return seal;
}

absl::Status Seal::Apply() const {
  std::vector<sock_filter> program = program_;
  const pid_t pid = getpid();
  for (sock_filter& instruction : program) {
    if (instruction.k == kOwnPid) instruction.k = pid;
  }
  const sock_fprog filter = {.len = static_cast<uint16_t>(program.size()),
                             .filter = program.data()};
  const rlimit open_files = {.rlim_cur = kMaxOpenFiles, .rlim_max = kMaxOpenFiles};
  // For root, even calls such as madvise reach beyond the process.
  __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
  __user_cap_data_struct no_capabilities[_LINUX_CAPABILITY_U32S_3] = {};
  if (setrlimit(RLIMIT_NOFILE, &open_files) != 0 ||
      syscall(SYS_capset, &header, no_capabilities) != 0 ||
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter) != 0) {
    return absl::ErrnoToStatus(errno, "cannot seal the job");
  }
  return absl::OkStatus();
}

}  // namespace mlird

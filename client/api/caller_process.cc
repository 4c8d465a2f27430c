#include "client/api/caller_process.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <memory>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "lib/base/files.h"
#include "lib/base/process.h"
#include "lib/wire/fields.h"

namespace mlird {
namespace {

bool has_flags = false;

mode_t Umask() {
  // umask() can only read by writing, which another thread would notice.
  if (!__libc_single_threaded) {
    constexpr std::string_view kField = "\nUmask:";
    const std::string status = ReadFile("/proc/self/status").value_or("");
    const size_t start = status.find(kField);
    if (start != std::string::npos) return strtoul(&status[start + kField.size()], nullptr, 8);
  }
  const mode_t mask = umask(0);
  umask(mask);
  return mask;
}

}  // namespace

v1::OpenAccess DescribeThisProcess() {
  v1::OpenAccess open;
  for (std::string& variable : CurrentEnvironment()) open.add_environment(std::move(variable));
  open.set_umask(Umask());
  rlimit stack = {};
  getrlimit(RLIMIT_STACK, &stack);
  open.set_stack_limit_bytes(stack.rlim_cur);
  return open;
}

std::vector<int> InheritableDescriptors() {
  std::vector<int> descriptors;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir("/proc/self/fd"), closedir);
  while (const dirent* entry = folder == nullptr ? nullptr : readdir(folder.get())) {
    int fd = 0;
    if (absl::SimpleAtoi(entry->d_name, &fd) && fcntl(fd, F_GETFD) == 0) descriptors.push_back(fd);
  }
  return descriptors;
}

v1::Streams DescribeStandardStreams() {
  v1::Streams streams;
  struct stat output = {};
  struct stat error = {};
  streams.set_merged(fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
                     output.st_dev == error.st_dev && output.st_ino == error.st_ino);
  streams.set_output_is_terminal(isatty(STDOUT_FILENO) != 0);
  streams.set_error_is_terminal(isatty(STDERR_FILENO) != 0);
  if (streams.output_is_terminal() || streams.error_is_terminal()) {
    streams.set_terminal_type(ValidUtf8(GetEnvironment("TERM")));
  }
  return streams;
}

const std::string& ClientName() {
  static const auto& name =
      *new std::string(absl::StrCat(getpid(), "-", absl::GetCurrentTimeNanos()));
  return name;
}

void DeclareFlags() { has_flags = GetEnvironment("MLIRD_NAME_FLAGS") != "0"; }

bool HasFlags() { return has_flags; }

std::string ToolchainField(const std::string& name_or_path) {
  if (!absl::StrContains(name_or_path, '/')) return ValidUtf8(name_or_path);
  std::error_code error;
  return ValidUtf8(std::filesystem::absolute(name_or_path, error).lexically_normal().string());
}

}  // namespace mlird

#include "server/scheduler/process_usage.h"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <sstream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/base/files.h"
#include "lib/base/units.h"

namespace mlird {

ProcessUsage MeasureProcess(pid_t pid) {
  ProcessUsage usage;
  // The kernel escapes line breaks in the process's name, so a job cannot forge a field.
  const std::string status = ReadFile(absl::StrCat("/proc/", pid, "/status")).value_or("");
  for (const std::string_view field : {"\nRssAnon:", "\nRssShmem:", "\nVmSwap:"}) {
    const size_t start = status.find(field);
    if (start == std::string::npos) continue;
    usage.memory_bytes += strtoull(&status[start + field.size()], nullptr, 10) * kKiB;
  }
  usage.is_sleeping = absl::StrContains(status, "\nState:\tS");

  usage.is_stopped =
      absl::StrContains(status, "\nState:\tT") || absl::StrContains(status, "\nState:\tt");
  clockid_t clock = 0;
  timespec time = {};
  if (clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &time) == 0) {
    usage.cpu_time = absl::DurationFromTimespec(time);
  }
  return usage;
}

bool WaitsForStream(pid_t pid) {
  constexpr int kCalls[] = {SYS_read,    SYS_readv,  SYS_write, SYS_writev,
                            SYS_sendmsg, SYS_sendto, SYS_openat};
  int call = 0;
  std::istringstream text(ReadFile(absl::StrCat("/proc/", pid, "/syscall")).value_or(""));
  return text >> call && std::ranges::count(kCalls, call) > 0;
}

uint64_t OpenFileBytes(pid_t pid) {
  uint64_t bytes = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(absl::StrCat("/proc/", pid, "/fd"), error), end;
       !error && entry != end; entry.increment(error)) {
    const std::string number = entry->path().filename();
    struct stat info = {};
    // The link has the descriptor's rights. What it can only read was lent to it.
    if (number != "0" && number != "1" && number != "2" &&
        lstat(entry->path().c_str(), &info) == 0 && (info.st_mode & S_IWUSR) != 0 &&
        stat(entry->path().c_str(), &info) == 0) {
      bytes += info.st_blocks * S_BLKSIZE;
    }
  }
  return bytes;
}

}  // namespace mlird

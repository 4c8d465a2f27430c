#include "server/engine/machine_share.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <sstream>
#include <vector>

#include "absl/strings/str_split.h"
#include "lib/base/files.h"

namespace mlird {
namespace {

namespace fs = std::filesystem;

// Zero for "max", -1, or a file that is not there, which all mean no limit.
int64_t Number(const fs::path& file, int index = 0) {
  std::istringstream text(ReadFile(file).value_or(""));
  int64_t number = 0;
  for (int i = 0; i <= index; ++i) text >> number;
  return text ? std::max<int64_t>(number, 0) : 0;
}

// By the files of both versions of cgroups.
void Narrow(const fs::path& group, MachineShare& share) {
  for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
    if (const uint64_t bytes = Number(group / file))
      share.memory_bytes = std::min(share.memory_bytes, bytes);
  }
  for (const auto& [quota, period] :
       {std::pair(Number(group / "cpu.max"), Number(group / "cpu.max", 1)),
        std::pair(Number(group / "cpu.cfs_quota_us"), Number(group / "cpu.cfs_period_us"))}) {
    if (quota > 0 && period > 0) share.cores = std::min(share.cores, (quota + period - 1) / period);
  }
}

}  // namespace

MachineShare FindMachineShare(const std::string& root) {
  cpu_set_t cores;
  MachineShare share = {
      .cores = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores)
                                                               : sysconf(_SC_NPROCESSORS_ONLN),
      .memory_bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE))};
  std::istringstream lines(ReadFile(root + "/proc/self/cgroup").value_or(""));
  // Such as "4:cpu,cpuacct:/a/b", or in version 2 "0::/a/b". A container may see only its own
  // group, at the top.
  for (std::string line; std::getline(lines, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    fs::path group = root + "/sys/fs/cgroup/" + fields[1];
    Narrow(group, share);
    for (const fs::path& name : fs::path(fields[2]).relative_path()) Narrow(group /= name, share);
  }
  return share;
}

}  // namespace mlird

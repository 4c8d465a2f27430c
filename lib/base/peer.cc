#include "lib/base/peer.h"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <filesystem>
#include <span>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/base/files.h"
#include "lib/base/units.h"

namespace mlird {
namespace {

// A job dies of the first, and only waits or runs slower under the second.
constexpr __rlimit_resource kDeadlyLimits[] = {RLIMIT_FSIZE, RLIMIT_CPU, RLIMIT_AS, RLIMIT_DATA};
constexpr __rlimit_resource kMildLimits[] = {RLIMIT_NOFILE, RLIMIT_NPROC};

void RaiseLimit(int resource, rlim_t value) {
  rlimit limit = {};
  getrlimit(resource, &limit);
  limit.rlim_cur = std::min(value, limit.rlim_max);
  setrlimit(resource, &limit);
}

// Whether another process is worse off than this one in some respect, and whether better in some.
struct Standing {
  void Compare(uint64_t own_room, uint64_t other_room) {
    is_worse |= other_room < own_room;
    is_better |= other_room > own_room;
  }

  void CompareLimits(pid_t pid, std::span<const __rlimit_resource> resources) {
    for (const __rlimit_resource resource : resources) {
      rlimit own = {};
      rlimit other = {};
      if (getrlimit(resource, &own) == 0 && prlimit(pid, resource, nullptr, &other) == 0) {
        Compare(own.rlim_max, other.rlim_max);
      }
    }
  }

  bool is_worse = false;
  bool is_better = false;
};

int NiceOf(pid_t pid) { return std::max(0, getpriority(PRIO_PROCESS, pid)); }

}  // namespace

bool SeesSameFiles(pid_t pid) {
  std::error_code error;
  return std::ranges::all_of(std::array{"/ns/mnt", "/root"}, [&](const char* name) {
    return std::filesystem::equivalent(absl::StrCat("/proc/self", name),
                                       absl::StrCat("/proc/", pid, name), error);
  });
}

bool IsStopped(pid_t pid) {
  const std::string status = ReadFile(absl::StrCat("/proc/", pid, "/status")).value_or("");
  return absl::StrContains(status, "\nState:\tT") || absl::StrContains(status, "\nState:\tt");
}

void ShedInheritedLimits() {
  // Only root can raise a hard limit or lower its nice value.
  const rlimit none = {RLIM_INFINITY, RLIM_INFINITY};
  for (const int resource : kDeadlyLimits) setrlimit(resource, &none);
  if (NiceOf(0) > 0) setpriority(PRIO_PROCESS, 0, 0);
  const sched_param ordinary = {};
  sched_setscheduler(0, SCHED_OTHER, &ordinary);
  cpu_set_t all;
  std::memset(&all, 0xFF, sizeof all);
  sched_setaffinity(0, sizeof all, &all);
}

void RaiseSoftLimits() {
  for (const int resource : kDeadlyLimits) RaiseLimit(resource, RLIM_INFINITY);
  for (const int resource : kMildLimits) RaiseLimit(resource, RLIM_INFINITY);
  // A process's stack can only grow as far as its limit allowed when it started, and an open job
  // gets its caller's limit.
  RaiseLimit(RLIMIT_STACK, 4 * kGiB);
}

bool IsMoreLimited(pid_t pid) {
  Standing standing;
  standing.CompareLimits(pid, kDeadlyLimits);
  if (standing.is_worse) return true;
  // For these, two callers that are each freer in one way must not keep replacing the server.
  standing.CompareLimits(pid, kMildLimits);
  standing.Compare(NZERO - NiceOf(0), NZERO - NiceOf(pid));
  return standing.is_worse && !standing.is_better;
}

}  // namespace mlird

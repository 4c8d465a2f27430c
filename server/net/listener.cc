#include "server/net/listener.h"

#include <sys/resource.h>

#include <algorithm>

namespace mlird {

int MaxCallThreads() {
  // A drop-in's call holds its connection, its folder and its caller's streams.
  constexpr rlim_t kDescriptorsPerCall = 12;
  rlimit processes = {};
  rlimit descriptors = {};
  getrlimit(RLIMIT_NPROC, &processes);
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::clamp<rlim_t>(
      std::min(processes.rlim_cur / 4, descriptors.rlim_cur / kDescriptorsPerCall), 4, 1'000'000);
}

}  // namespace mlird

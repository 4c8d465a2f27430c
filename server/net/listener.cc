#include "server/net/listener.h"

#include <sys/resource.h>

#include <algorithm>

namespace mlird {

int MaxCallThreads(int descriptors_per_call) {
  rlimit processes = {};
  rlimit descriptors = {};
  getrlimit(RLIMIT_NPROC, &processes);
  getrlimit(RLIMIT_NOFILE, &descriptors);
  rlim_t most = processes.rlim_cur / 4;
  if (descriptors_per_call > 0) most = std::min(most, descriptors.rlim_cur / descriptors_per_call);
  return std::clamp<rlim_t>(most, 4, 1'000'000);
}

}  // namespace mlird

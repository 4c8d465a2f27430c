#include "lib/worker/memory.h"

#include <jemalloc/jemalloc.h>

#include <string>

namespace mlird {

void PrepareMemoryForForking() {
  // A fork takes longer for each page that the parent holds.
  const std::string purge = "arena." + std::to_string(MALLCTL_ARENAS_ALL) + ".purge";
  mallctl(purge.c_str(), nullptr, nullptr, nullptr, 0);
}

}  // namespace mlird

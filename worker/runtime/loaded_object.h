// Which program or library is at an address. Runs in a child, also in its signal handlers.

#ifndef MLIRD_WORKER_RUNTIME_LOADED_OBJECT_H_
#define MLIRD_WORKER_RUNTIME_LOADED_OBJECT_H_

#include <cstdint>
#include <string_view>

namespace mlird {

struct LoadedObject {
  // Empty for the program itself.
  std::string_view path;
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t load_bias = 0;
};

// All zero where there is none. Before glibc 2.35 it takes the loader's lock, as the unwinder does
// there.
LoadedObject LoadedObjectAt(uint64_t address);

}  // namespace mlird

#endif  // MLIRD_WORKER_RUNTIME_LOADED_OBJECT_H_

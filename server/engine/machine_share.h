#ifndef MLIRD_SERVER_ENGINE_MACHINE_SHARE_H_
#define MLIRD_SERVER_ENGINE_MACHINE_SHARE_H_

#include <cstdint>
#include <string>

namespace mlird {

// What this process may use of its machine.
struct MachineShare {
  int64_t cores;
  uint64_t memory_bytes;
};

// The least that the machine, the process's choice of cores, and its cgroups and those above them
// allow. `root` goes before /proc and /sys.
MachineShare FindMachineShare(const std::string& root = "");

}  // namespace mlird

#endif  // MLIRD_SERVER_ENGINE_MACHINE_SHARE_H_

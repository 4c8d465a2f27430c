#ifndef MLIRD_WORKER_PROBES_SAME_MODULE_H_
#define MLIRD_WORKER_PROBES_SAME_MODULE_H_

#include <utility>

#include "worker/mlir_abi/hooks.h"
#include "worker/runtime/child.h"

namespace mlird {

// A compiler such as flang runs several pass managers on one module, which probes take for one
// pipeline. Not thread-safe. Runs in a child.
class SameModule {
 public:
  // Call it as each outermost run starts. Whether `op` is that of the run before.
  bool IsContinuedBy(const mlir::Operation* op) {
    // The next part of a split input can have the address of the last.
    const Module module = {op, CurrentWatch().child->flight_record().part};
    return std::exchange(last_, module) == module;
  }

 private:
  using Module = std::pair<const mlir::Operation*, uint32_t>;
  Module last_;
};

}  // namespace mlird

#endif  // MLIRD_WORKER_PROBES_SAME_MODULE_H_

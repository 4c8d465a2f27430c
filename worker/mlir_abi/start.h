// The hooks in the main of an mlir-opt. Runs in a worker's parent.

#ifndef MLIRD_WORKER_MLIR_ABI_START_H_
#define MLIRD_WORKER_MLIR_ABI_START_H_

#include <vector>

namespace mlir {
class DialectRegistry;
}  // namespace mlir

namespace mlird::abi {

struct StartHooks {
  // The main has registered its dialects and passes, and not yet its options.
  void (*registered)(mlir::DialectRegistry* registry) = nullptr;
  // It is about to read its command line. Returns, in a child, the null-terminated one that it is
  // to read instead. `registry` is null if the main has kept it to itself.
  std::vector<char*>& (*await_command)(mlir::DialectRegistry* registry) = nullptr;
};

// Empty them before the first fork.
inline StartHooks start_hooks;

}  // namespace mlird::abi

#endif  // MLIRD_WORKER_MLIR_ABI_START_H_

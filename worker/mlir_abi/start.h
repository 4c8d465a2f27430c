// The hooks in the main of an mlir-opt. They run in a linked worker's parent, and in the child of a
// program that has the probes loaded into it.

#ifndef MLIRD_WORKER_MLIR_ABI_START_H_
#define MLIRD_WORKER_MLIR_ABI_START_H_

#include <span>
#include <vector>

namespace mlir {
class DialectRegistry;
}  // namespace mlir

namespace mlird::abi {

struct StartHooks {
  // The main has registered its dialects and passes, and not yet its options.
  void (*registered)(mlir::DialectRegistry* registry) = nullptr;
  // It is about to read the command line `given`. Returns, in a child, the null-terminated one that
  // it is to read instead. `registry` is null if the main has kept it to itself.
  std::vector<char*>& (*await_command)(mlir::DialectRegistry* registry,
                                       std::span<const char* const> given) = nullptr;
  // Whether the job is over once MlirOptMain(argc, argv, title, registry) returns.
  bool ends_with_driver = false;
};

// Empty them once `await_command` has been called.
inline StartHooks start_hooks;

// These two are for a program that is not linked with the seams, after RedirectImports().

// Whether it is an mlir-opt, whose main will come to the hooks.
bool CallsStartSeams();
// False if it has a copy of MLIR beside that library, whose calls no seam would see.
bool RunsOnSharedMlir();

}  // namespace mlird::abi

#endif  // MLIRD_WORKER_MLIR_ABI_START_H_

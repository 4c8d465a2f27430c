// Gives an LLVM module the functions of interface.h. Runs in a child.

#ifndef MLIRD_WORKER_DRIVER_PROGRAM_WRAPPER_H_
#define MLIRD_WORKER_DRIVER_PROGRAM_WRAPPER_H_

#include "absl/status/status.h"
#include "llvm/IR/Module.h"
#include "mlird/internal/run.pb.h"

namespace mlird {

// Also sets how `entry` is called. It is an error if the module has no such function any more.
absl::Status AddInterface(llvm::Module& module, internal::Entry& entry);

// After that, for ProgramOptions.checks_memory. The module has its data layout.
void AddMemoryChecks(llvm::Module& module);

}  // namespace mlird

#endif  // MLIRD_WORKER_DRIVER_PROGRAM_WRAPPER_H_

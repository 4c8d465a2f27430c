// Which machine code is made for. Runs in a child.

#ifndef MLIRD_WORKER_DRIVER_MACHINE_H_
#define MLIRD_WORKER_DRIVER_MACHINE_H_

#include <memory>

#include "llvm/Target/TargetMachine.h"
#include "mlird/internal/child.pb.h"

namespace mlird {

// Checks `wanted`, and fills in what it leaves open so that the code links with clang's. An empty
// target is this machine's. LLVM itself would ignore a name that it does not know.
llvm::Expected<std::unique_ptr<llvm::TargetMachine>> MakeMachine(internal::Machine& wanted,
                                                                 uint32_t optimization_level);

}  // namespace mlird

#endif  // MLIRD_WORKER_DRIVER_MACHINE_H_

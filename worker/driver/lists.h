// All that can take part in a job. A new probe, intervention or task is a function of its own file,
// and a line in lists.cc.

#ifndef MLIRD_WORKER_DRIVER_LISTS_H_
#define MLIRD_WORKER_DRIVER_LISTS_H_

#include <memory>
#include <optional>

#include "mlird/v1/toolchain_service.pb.h"
#include "worker/mlir_abi/hooks.h"

namespace mlir {
class DialectRegistry;
}  // namespace mlir

namespace mlird {

// Call it once in a child, before the driver. It creates the hooks that the job has use for.
void StartHooks(Child& child);

// Another project's build leaves out each file that does not compile against its MLIR.
bool HasPartFor(v1::Capability capability);

// A task is what a child does in place of the stock driver, such as listing the passes. It gets the
// same seal and limits as any job. This runs the one that `child` was sent, and returns its exit
// code.
int RunTask(Child& child, mlir::DialectRegistry* registry);

}  // namespace mlird

#endif  // MLIRD_WORKER_DRIVER_LISTS_H_

#ifndef MLIRD_WORKER_DRIVER_PROGRAM_ENTRY_H_
#define MLIRD_WORKER_DRIVER_PROGRAM_ENTRY_H_

#include "absl/status/statusor.h"
#include "mlir/IR/Operation.h"
#include "mlird/internal/run.pb.h"

namespace mlird {

// Finds the function that `call` is for, and checks the call against it. The call's arrays need no
// data. Runs in a child.
absl::StatusOr<internal::Entry> FindEntry(mlir::Operation* module, const v1::ProgramCall& call);

}  // namespace mlird

#endif  // MLIRD_WORKER_DRIVER_PROGRAM_ENTRY_H_

// The order of each value's and each block's uses. Passes walk them in that order, and bytecode
// loses it for blocks, and for some values. Runs in a child.

#ifndef MLIRD_WORKER_DRIVER_RESUME_USE_ORDER_H_
#define MLIRD_WORKER_DRIVER_RESUME_USE_ORDER_H_

#include "google/protobuf/repeated_field.h"
#include "mlir/IR/Operation.h"

namespace mlird {

// For each use of something that has several, in the order of the IR: its place among those.
using UseOrder = google::protobuf::RepeatedField<uint32_t>;

UseOrder UseOrderOf(mlir::Operation* root);

// False if `order` is of other IR.
bool RestoreUseOrder(const UseOrder& order, mlir::Operation* root);

}  // namespace mlird

#endif  // MLIRD_WORKER_DRIVER_RESUME_USE_ORDER_H_

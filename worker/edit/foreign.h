// A module whose dialects this MLIR does not have: its ops are unregistered, and have no traits or
// interfaces. These go by the shapes that dialects give their ops. A wrong guess costs one trial,
// since the module's own compiler judges each edit. Not thread-safe. Runs in a child.

#ifndef MLIRD_WORKER_EDIT_FOREIGN_H_
#define MLIRD_WORKER_EDIT_FOREIGN_H_

#include <utility>

#include "llvm/ADT/DenseSet.h"
#include "mlir/IR/Operation.h"

namespace mlird {

// For a registered op too.
bool IsTerminator(mlir::Operation* op);

bool IsForeignFunction(mlir::Operation* op);

// The properties of an unregistered op are one opaque value. As attributes, they can be edited.
class ForeignProperties {
 public:
  // Makes attributes of those in `root`.
  explicit ForeignProperties(mlir::Operation* root);

  // Makes properties of them again in an edited copy, and has each function's type follow its body.
  void Restore(mlir::Operation* copy) const;

 private:
  llvm::DenseSet<std::pair<mlir::OperationName, mlir::StringAttr>> names_;
};

}  // namespace mlird

#endif  // MLIRD_WORKER_EDIT_FOREIGN_H_

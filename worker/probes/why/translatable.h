#ifndef MLIRD_WORKER_PROBES_WHY_TRANSLATABLE_H_
#define MLIRD_WORKER_PROBES_WHY_TRANSLATABLE_H_

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SetVector.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/IR/Operation.h"

namespace mlird {

// Finds what keeps an op from being translated to LLVM IR, and changes neither the op nor its
// context. Not thread-safe. Runs in a child.
class TranslationCheck {
 public:
  TranslationCheck();

  // Whether `root` holds an LLVM function with a body, which shows where its pipeline is headed.
  static bool IsHeadedForLlvm(mlir::Operation* root);

  bool HasTranslation(mlir::Operation* op) const;

  // Whether the op's debug info has a self reference that nothing around it binds. Each such
  // reference counts only for the first op that it is found on.
  bool HasNewUnboundReference(mlir::Operation* op);

 private:
  using References = llvm::SmallSetVector<mlir::Attribute, 1>;

  References UnboundIn(mlir::Attribute attribute);

  mlir::DialectRegistry translated_;
  // Debug info is a graph with much sharing, which as a tree can be exponential.
  llvm::DenseMap<mlir::Attribute, References> unbound_;
  References reported_;
};

}  // namespace mlird

#endif  // MLIRD_WORKER_PROBES_WHY_TRANSLATABLE_H_

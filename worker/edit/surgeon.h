#ifndef MLIRD_WORKER_EDIT_SURGEON_H_
#define MLIRD_WORKER_EDIT_SURGEON_H_

#include <vector>

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/SetVector.h"
#include "mlir/IR/Operation.h"

namespace mlird {

// Cuts parts out of a module of any dialect, and mends what used them. It knows ops only by their
// traits and interfaces, so what it leaves may be invalid: the verifier has the last word. Each cut
// does nothing where it does not apply. Not thread-safe. Runs in a child.
class Surgeon {
 public:
  // See EditTask for `is_program`.
  Surgeon(mlir::Operation* root, bool is_program);
  Surgeon(const Surgeon&) = delete;
  ~Surgeon();

  // What was cut out stays allocated, so that a list of sites made earlier can be checked here.
  bool IsGone(mlir::Operation* op) const { return gone_.contains(op); }

  void Erase(mlir::Operation* op);
  // Makes functions return the results whose last use Erase() has taken.
  void ReturnOrphans();

  void Unwrap(mlir::Operation* op, unsigned region);
  void Empty(mlir::Operation* op, unsigned region);
  // One past the last successor stands for leaving the region.
  void CutBranch(mlir::Operation* branch, unsigned successor);
  void Bypass(mlir::Operation* op, unsigned operand);
  void Fold(mlir::Operation* op);

  void DropFunctionResult(mlir::Operation* op, unsigned index);
  void DropYieldedResult(mlir::Operation* op, unsigned index);
  void DropArgument(mlir::Block* block, unsigned index);
  static void DropOperand(mlir::Operation* op, unsigned index);

 private:
  // A value of `type` that `op` could use: in a program a constant, and otherwise an argument of
  // its function. Failing that, a cast.
  mlir::Value StandIn(mlir::Type type, mlir::Operation* op);
  void ReplaceByStandIn(mlir::Value value, mlir::Operation* op);
  // Where `values` has no fitting one for a value of `old`, that gets a stand-in.
  void Replace(mlir::ValueRange old, mlir::ValueRange values, mlir::Operation* op);
  void DropResult(mlir::Operation* op, unsigned index);
  void EmptyBlock(mlir::Block& block);
  void EraseUnreachableBlocks(mlir::Region& region);
  void Detach(mlir::Operation* op);
  // The op that now stands where `op` stood, or null.
  mlir::Operation* Current(mlir::Operation* op) const;
  std::vector<mlir::Operation*> UsersOf(mlir::Operation* symbol) const;

  const bool is_program_;
  // By name alone, whatever the symbol table.
  llvm::DenseMap<mlir::StringAttr, std::vector<mlir::Operation*>> symbol_users_;
  llvm::DenseSet<mlir::Operation*> gone_;
  llvm::DenseMap<mlir::Operation*, mlir::Operation*> rebuilt_;
  llvm::SetVector<mlir::OpResult> orphans_;
  std::vector<mlir::Operation*> detached_;
};

}  // namespace mlird

#endif  // MLIRD_WORKER_EDIT_SURGEON_H_

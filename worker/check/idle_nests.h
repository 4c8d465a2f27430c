// Finds the nests that match no op, which MLIR skips without a word.

#ifndef MLIRD_WORKER_CHECK_IDLE_NESTS_H_
#define MLIRD_WORKER_CHECK_IDLE_NESTS_H_

#include <map>
#include <set>
#include <string>

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringSet.h"
#include "mlird/internal/resume.pb.h"
#include "worker/check/plan.h"

namespace mlir {
class Operation;
class Pass;
class PassManager;
}  // namespace mlir

namespace mlird::check {

// Learns which nests run, from runs or by foresight. With --split-input-file, one part is enough.
// Runs in a child. MLIR calls instrumentation under a lock, and nothing else here is thread-safe.
class IdleNests {
 public:
  // `root` has passed the check, and outlives this.
  explicit IdleNests(const Step& root) : root_(root) {}

  // Before `manager`, which MLIR has made from the same pipeline, runs.
  void Watch(mlir::PassManager& manager);

  // In place of a run. `input` may be null. A nest counts as running wherever an earlier pass may
  // make its op.
  void Foresee(mlir::Operation* input, Problems& problems);

  // For a run that goes on where another has left off, whose pipeline began in the same way.
  internal::NestsSoFar SoFar() const;
  void GoOnFrom(const internal::NestsSoFar& so_far);

  // `verb` is such as "never ran".
  void Warn(const std::string& verb, Problems& problems) const;

 private:
  class Forecast;
  class Watcher;

  bool Pair(const Step& nest, mlir::OpPassManager& manager);
  void FollowCopies(mlir::Pass& pass);
  const Step* NestOf(const mlir::Pass& pass) const;
  void BeforePass(mlir::Pass& pass, mlir::Operation* op);
  void NoteAnchors(llvm::StringRef wanted, mlir::Operation* parent);
  bool Ran(const Step& nest) const;
  void Warn(const Step& parent, const std::string& verb, Problems& problems) const;

  const Step& root_;
  llvm::DenseSet<const Step*> running_;
  // The pass that leaves none of a nest's ops.
  llvm::DenseMap<const Step*, std::string> emptied_by_;

  // The first pass of each nest that has not run yet, and the copies of that pass.
  llvm::DenseMap<const mlir::Pass*, const Step*> first_passes_;
  // A nest that holds only nests has no such pass, and is judged by the ops that were entered.
  llvm::DenseSet<const Step*> only_nests_;
  llvm::StringSet<> entered_;
  bool is_lost_ = false;
  // For the anchor of a nest, the other ops that could have one where it stands. That of an op
  // which holds the wanted one is given as "outer(inner(...))".
  std::map<std::string, std::set<std::string>> anchors_;
};

}  // namespace mlird::check

#endif  // MLIRD_WORKER_CHECK_IDLE_NESTS_H_

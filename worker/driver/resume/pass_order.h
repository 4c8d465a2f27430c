#ifndef MLIRD_WORKER_DRIVER_RESUME_PASS_ORDER_H_
#define MLIRD_WORKER_DRIVER_RESUME_PASS_ORDER_H_

#include <optional>
#include <vector>

#include "llvm/ADT/DenseMap.h"
#include "mlir/Pass/PassManager.h"
#include "worker/check/plan.h"

namespace mlird {

// Numbers a manager's passes, nests aside, and relates them to the passes as they were written, of
// which one may be a registered pipeline. The numbers outlast MLIR's merging of neighbouring nests.
// Immutable. Runs in a child.
class PassOrder {
 public:
  struct Range {
    uint32_t first;
    uint32_t end;
  };

  // Before `manager` runs. Nothing if MLIR has not made it from `plan`.
  static std::optional<PassOrder> Of(const check::Step& plan, mlir::PassManager& manager);

  // The pass itself, or all in a nest. Nothing for an empty nest, and for a pass that another has
  // started.
  std::optional<Range> RangeOf(mlir::Pass& pass) const;

  uint32_t written_passes() const { return starts_.size() - 1; }
  // The number of the first pass that comes after so many written ones.
  uint32_t StartAfter(uint32_t written) const { return starts_[written]; }
  // The other way round. Nothing within a registered pipeline.
  std::optional<uint32_t> WrittenBefore(uint32_t number) const;

 private:
  bool Pair(const check::Step& nest, mlir::OpPassManager& manager);
  void Number(mlir::Pass& pass);

  llvm::DenseMap<const mlir::Pass*, uint32_t> numbers_;
  // With one more for the end.
  std::vector<uint32_t> starts_;
};

}  // namespace mlird

#endif  // MLIRD_WORKER_DRIVER_RESUME_PASS_ORDER_H_

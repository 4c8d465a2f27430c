// The data of `dense_resource`, which is nearly all of a model and seldom of any interest. Not
// thread-safe, and only while no pass runs. Runs in a child.

#ifndef MLIRD_WORKER_PROBES_WEIGHTS_H_
#define MLIRD_WORKER_PROBES_WEIGHTS_H_

#include <optional>
#include <utility>
#include <vector>

#include "mlir/IR/AsmState.h"

namespace mlird {

uint64_t WeightBytes(mlir::MLIRContext& context);

// Takes the data out of a context for as long as this lives, so that text and bytecode leave it
// out.
class WeightsAside {
 public:
  using Filter = llvm::function_ref<bool(const mlir::AsmResourceBlob&)>;

  explicit WeightsAside(mlir::MLIRContext& context, Filter is_taken = nullptr);
  WeightsAside(const WeightsAside&) = delete;
  ~WeightsAside();

 private:
  std::vector<std::pair<std::optional<mlir::AsmResourceBlob>*, mlir::AsmResourceBlob>> taken_;
};

// For a translation to LLVM IR whose result nobody wants, which would copy them all. Data that
// is missing makes it fail, unless `or_missing`.
void DropWeightsOfGlobals(mlir::Operation* root, bool or_missing);

}  // namespace mlird

#endif  // MLIRD_WORKER_PROBES_WEIGHTS_H_

// The half of the pipeline check that has to know ops: whether each anchor can be one, and whether
// each pass can run on its anchor. `root_op` is the name of the input's outermost op, or empty
// where that is not known.

#ifndef MLIRD_WORKER_CHECK_PLACEMENT_H_
#define MLIRD_WORKER_CHECK_PLACEMENT_H_

#include <string>

#include "mlir/IR/OperationSupport.h"
#include "worker/check/plan.h"

namespace mlir {
class DialectRegistry;
}  // namespace mlir

namespace mlird::check {

// From better to worse.
enum class Verdict { kFine, kUnknown, kWrong };

// What can be told from the dialects that `context` has loaded, or without one from the ops that
// the passes name. It loads nothing.
Verdict JudgePlacement(const Step& root, llvm::StringRef root_op, mlir::MLIRContext* context);

// Settles the matter in a context of its own, and corrects `root` where it is wrong.
void CheckPlacement(Step& root, llvm::StringRef root_op, const mlir::DialectRegistry& registry,
                    Problems& problems);

bool RunsOn(const Step& step, mlir::RegisteredOperationName op);

// Whether `any(...)` with the passes of `nest` would run on `op`.
bool AnyNestTakes(const Step& nest, mlir::RegisteredOperationName op);

// Such as "runs only on 'func.func'", or empty for a step that names no op and no interface.
// It leaves out a need for the op `besides`.
std::string DescribeNeed(const Step& step, llvm::StringRef besides = "");

}  // namespace mlird::check

#endif  // MLIRD_WORKER_CHECK_PLACEMENT_H_

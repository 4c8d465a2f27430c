#ifndef MLIRD_WORKER_CHECK_OPTIONS_H_
#define MLIRD_WORKER_CHECK_OPTIONS_H_

#include <vector>

#include "llvm/ADT/STLFunctionalExtras.h"
#include "worker/check/plan.h"

namespace mlir {
class PassRegistryEntry;
}  // namespace mlir

namespace mlird::check {

// For an option whose value is a list of passes or, if `is_anchored`, a list of whole pipelines.
using InnerPipelineCheck = llvm::function_ref<void(PipelineOption& option, bool is_anchored)>;

// Checks the options that `pass` is given, and corrects them where it can. The pass's own parsers
// judge the values, so none that mlir-opt takes is refused.
void CheckOptions(const mlir::PassRegistryEntry& pass, std::vector<PipelineOption>& options,
                  Problems& problems, InnerPipelineCheck check_inner);

}  // namespace mlird::check

#endif  // MLIRD_WORKER_CHECK_OPTIONS_H_

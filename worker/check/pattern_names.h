// The names in canonicalize's `disable-patterns` and `enable-patterns`. MLIR passes over one that
// no pattern has. Runs in a child.

#ifndef MLIRD_WORKER_CHECK_PATTERN_NAMES_H_
#define MLIRD_WORKER_CHECK_PATTERN_NAMES_H_

#include "worker/check/plan.h"

namespace mlir {
class DialectRegistry;
}  // namespace mlir

namespace mlird::check {

// A shortened name is an error, and is corrected. It loads all dialects if there is any name.
void CheckPatternNames(Step& root, const mlir::DialectRegistry& registry, Problems& problems);

}  // namespace mlird::check

#endif  // MLIRD_WORKER_CHECK_PATTERN_NAMES_H_

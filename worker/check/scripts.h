// The passes that a transform script applies, which MLIR looks up only when it gets to them.

#ifndef MLIRD_WORKER_CHECK_SCRIPTS_H_
#define MLIRD_WORKER_CHECK_SCRIPTS_H_

#include "worker/check/plan.h"

namespace mlir {
class Operation;
}  // namespace mlir

namespace mlird::check {

// Whether the pipeline has a pass that interprets transform scripts.
bool RunsScripts(const Step& step);

// Checks the scripts in `input`, and emits diagnostics at their ops. Returns false after an error.
// Without `as_errors` there are only warnings.
bool CheckScripts(mlir::Operation* input, bool as_errors);

// The same, as errors, for the libraries that the pipeline preloads. They are parsed in the
// context of `input`.
bool CheckScriptLibraries(const Step& step, mlir::Operation* input);

}  // namespace mlird::check

#endif  // MLIRD_WORKER_CHECK_SCRIPTS_H_

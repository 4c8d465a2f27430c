// MLIR's diagnostics as messages. Runs in a child.

#ifndef MLIRD_WORKER_PROBES_DIAGNOSTICS_H_
#define MLIRD_WORKER_PROBES_DIAGNOSTICS_H_

#include <optional>

#include "mlir/IR/Diagnostics.h"
#include "mlird/v1/diagnostic.pb.h"

namespace mlird {

class Child;

// The place in a file that mlir-opt would show for `location`.
std::optional<v1::Location> FileLocation(mlir::Location location);

// Sends `diagnostic` to the server, at this point in the job's standard error.
void ReportDiagnostic(Child& child, v1::Diagnostic diagnostic);

}  // namespace mlird

#endif  // MLIRD_WORKER_PROBES_DIAGNOSTICS_H_

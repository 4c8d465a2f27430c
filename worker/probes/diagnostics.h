// MLIR's diagnostics as messages. Runs in a child.

#ifndef MLIRD_WORKER_PROBES_DIAGNOSTICS_H_
#define MLIRD_WORKER_PROBES_DIAGNOSTICS_H_

#include <optional>

#include "llvm/Support/SourceMgr.h"
#include "mlir/IR/Diagnostics.h"
#include "mlird/v1/diagnostic.pb.h"

namespace mlird {

class Child;

// The place in a file that mlir-opt would show for `location`.
std::optional<v1::Location> FileLocation(mlir::Location location);

// Sends `diagnostic` to the server, at this point in the job's standard error.
void ReportDiagnostic(Child& child, v1::Diagnostic diagnostic);

// Reports each diagnostic to the server with just what its base class would have printed. It is
// constructed in the place of that class, so it can have no members of its own.
class StructuredDiagnosticHandler : public mlir::SourceMgrDiagnosticHandler {
 public:
  StructuredDiagnosticHandler(llvm::SourceMgr& sources, mlir::MLIRContext* context);

 private:
  void Handle(const mlir::Diagnostic& diagnostic);
  v1::Diagnostic Describe(mlir::Location location, v1::Severity severity, std::string message,
                          bool with_source_line);
  std::optional<llvm::StringRef> SourceLine(mlir::FileLineColLoc location);
};

}  // namespace mlird

#endif  // MLIRD_WORKER_PROBES_DIAGNOSTICS_H_

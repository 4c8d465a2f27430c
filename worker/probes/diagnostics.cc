#include "worker/probes/diagnostics.h"

#include <unistd.h>

#include "lib/wire/fields.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "worker/runtime/child.h"

namespace mlird {

std::optional<v1::Location> FileLocation(mlir::Location location) {
  const auto place = location->findInstanceOf<mlir::FileLineColLoc>();
  if (!place) return std::nullopt;
  v1::Location result;
  result.set_file(ValidUtf8(place.getFilename().getValue()));
  result.set_line(place.getLine());
  result.set_column(place.getColumn());
  return result;
}

void ReportDiagnostic(Child& child, v1::Diagnostic diagnostic) {
  diagnostic.set_error_output_offset(std::max<off_t>(lseek(STDERR_FILENO, 0, SEEK_CUR), 0));
  internal::ChildEvent event;
  *event.mutable_diagnostic() = std::move(diagnostic);
  child.Report(event);
}

}  // namespace mlird

#include "worker/probes/diagnostics.h"

#include <unistd.h>

#include "lib/wire/fields.h"
#include "llvm/Support/raw_ostream.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/runtime/child.h"

namespace mlird {
namespace {

constexpr size_t kMaxSourceLineBytes = 64 << 10;
// As in the stock handler.
constexpr int kMaxCallers = 10;

v1::Severity ToSeverity(mlir::DiagnosticSeverity severity) {
  switch (severity) {
    case mlir::DiagnosticSeverity::Error:
      return v1::SEVERITY_ERROR;
    case mlir::DiagnosticSeverity::Warning:
      return v1::SEVERITY_WARNING;
    case mlir::DiagnosticSeverity::Remark:
      return v1::SEVERITY_REMARK;
    case mlir::DiagnosticSeverity::Note:
      return v1::SEVERITY_NOTE;
  }
  return v1::SEVERITY_UNSPECIFIED;
}

}  // namespace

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

StructuredDiagnosticHandler::StructuredDiagnosticHandler(llvm::SourceMgr& sources,
                                                         mlir::MLIRContext* context)
    : SourceMgrDiagnosticHandler(sources, context, llvm::errs()) {
  setHandler([this](mlir::Diagnostic& diagnostic) { Handle(diagnostic); });
}

void StructuredDiagnosticHandler::Handle(const mlir::Diagnostic& diagnostic) {
  mlir::Location last = diagnostic.getLocation();
  v1::Diagnostic result =
      Describe(last, ToSeverity(diagnostic.getSeverity()), diagnostic.str(), true);
  for (int depth = 0; depth < kMaxCallers; ++depth) {
    const auto call = last->findInstanceOf<mlir::CallSiteLoc>();
    if (!call) break;
    last = call.getCaller();
    *result.add_notes() = Describe(last, v1::SEVERITY_NOTE, "called from", true);
  }
  for (const mlir::Diagnostic& note : diagnostic.getNotes()) {
    *result.add_notes() = Describe(note.getLocation(), ToSeverity(note.getSeverity()), note.str(),
                                   note.getLocation() != last);
    last = note.getLocation();
  }
  for (const auto& probe : CurrentWatch().probes) probe->Diagnosed(diagnostic, result);
  ReportDiagnostic(*CurrentWatch().child, std::move(result));
}

v1::Diagnostic StructuredDiagnosticHandler::Describe(mlir::Location location, v1::Severity severity,
                                                     std::string message, bool with_source_line) {
  v1::Diagnostic result;
  result.set_severity(severity);
  if (const auto place = location->findInstanceOf<mlir::FileLineColLoc>()) {
    *result.mutable_location() = *FileLocation(place);
    const auto line = with_source_line ? SourceLine(place) : std::nullopt;
    if (line) result.set_source_line(ValidUtf8(*line));
  } else if (!llvm::isa<mlir::UnknownLoc>(location)) {
    std::string prefix;
    llvm::raw_string_ostream(prefix) << location << ": ";
    message.insert(0, prefix);
  }
  result.set_message(ValidUtf8(message));
  return result;
}

std::optional<llvm::StringRef> StructuredDiagnosticHandler::SourceLine(
    mlir::FileLineColLoc location) {
  if (location.getLine() == 0 || location.getColumn() == 0) return std::nullopt;
  const llvm::MemoryBuffer* file = getBufferForFile(location.getFilename());
  if (file == nullptr) return std::nullopt;
  const llvm::SMLoc start = mgr.FindLocForLineAndColumn(
      mgr.FindBufferContainingLoc(llvm::SMLoc::getFromPointer(file->getBufferStart())),
      location.getLine(), 1);
  if (!start.isValid()) return std::nullopt;
  const llvm::StringRef rest = file->getBuffer().substr(start.getPointer() - file->getBufferStart(),
                                                        kMaxSourceLineBytes + 1);
  const llvm::StringRef line = rest.substr(0, rest.find_first_of("\r\n"));
  if (line.size() > kMaxSourceLineBytes || location.getColumn() > line.size() + 1) {
    return std::nullopt;
  }
  return line;
}

}  // namespace mlird

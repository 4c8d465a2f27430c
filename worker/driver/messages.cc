// Has the driver's diagnostics sent to the server as messages, in place of being printed.

#include "lib/wire/fields.h"
#include "llvm/Support/SourceMgr.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/probes/diagnostics.h"
#include "worker/runtime/child.h"

namespace mlird {
namespace {

constexpr size_t kMaxQuotedLineBytes = 64 << 10;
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

// Reports each diagnostic to the server with just what its base class would have printed. It is
// constructed in the place of that class, so it can have no members of its own.
class StructuredDiagnosticHandler : public mlir::SourceMgrDiagnosticHandler {
 public:
  StructuredDiagnosticHandler(llvm::SourceMgr& sources, mlir::MLIRContext* context)
      : SourceMgrDiagnosticHandler(sources, context, llvm::errs()) {
    setHandler([this](mlir::Diagnostic& diagnostic) { Handle(diagnostic); });
  }

 private:
  void Handle(const mlir::Diagnostic& diagnostic) {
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

  v1::Diagnostic Describe(mlir::Location location, v1::Severity severity, std::string message,
                          bool with_source_line) {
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

  std::optional<llvm::StringRef> SourceLine(mlir::FileLineColLoc location) {
    if (location.getLine() == 0 || location.getColumn() == 0) return std::nullopt;
    const llvm::MemoryBuffer* file = getBufferForFile(location.getFilename());
    if (file == nullptr) return std::nullopt;
    const llvm::SMLoc start = mgr.FindLocForLineAndColumn(
        mgr.FindBufferContainingLoc(llvm::SMLoc::getFromPointer(file->getBufferStart())),
        location.getLine(), 1);
    if (!start.isValid()) return std::nullopt;
    const llvm::StringRef rest = file->getBuffer().substr(
        start.getPointer() - file->getBufferStart(), kMaxQuotedLineBytes + 1);
    const llvm::StringRef line = rest.substr(0, rest.find_first_of("\r\n"));
    if (line.size() > kMaxQuotedLineBytes || location.getColumn() > line.size() + 1) {
      return std::nullopt;
    }
    return line;
  }
};

class DiagnosticsAsMessages : public Intervention {
  bool ReplacesHandler(void* place, llvm::SourceMgr& sources, mlir::MLIRContext* context) override {
    static_assert(sizeof(StructuredDiagnosticHandler) == sizeof(mlir::SourceMgrDiagnosticHandler));
    new (place) StructuredDiagnosticHandler(sources, context);
    return true;
  }
};

}  // namespace

std::unique_ptr<Intervention> CreateDiagnosticsAsMessages(Child& child) {
  return child.request().streams().stock() ? nullptr : std::make_unique<DiagnosticsAsMessages>();
}

}  // namespace mlird

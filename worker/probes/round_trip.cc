#include "worker/probes/round_trip.h"

#include <limits>

#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/ExtensibleDialect.h"
#include "mlir/Parser/Parser.h"

namespace mlird {
namespace {

constexpr size_t kMaxShownBytes = 400;

std::string GenericText(mlir::Operation* op) {
  return Print(op, WholeText().printGenericOpForm().useLocalScope());
}

std::optional<std::string> FaultIn(mlir::MLIRContext& context, mlir::Operation* op,
                                   const std::string& text) {
  std::string said;
  const mlir::ScopedDiagnosticHandler handler(&context, [&](mlir::Diagnostic& diagnostic) {
    if (!said.empty() || diagnostic.getSeverity() != mlir::DiagnosticSeverity::Error) return;
    said = diagnostic.str();
    auto place = llvm::dyn_cast<mlir::FileLineColLoc>(diagnostic.getLocation());
    llvm::StringRef rest = text;
    for (unsigned line = 1; place && line < place.getLine(); ++line) rest = rest.split('\n').second;
    if (place) said += "\n" + rest.split('\n').first.trim().take_front(kMaxShownBytes).str();
  });
  // The job may keep resources that no dialect knows, as those of a reproducer.
  mlir::FallbackAsmResourceMap resources;
  const mlir::ParserConfig config(&context, /*verifyAfterParse=*/false, &resources);
  mlir::Block block;
  if (mlir::parseSourceString(text, &block, config).failed() || block.empty()) return said;
  const std::string printed = GenericText(op);
  const std::string parsed = GenericText(&block.front());
  if (printed == parsed) return std::nullopt;
  return FirstDifference(printed, parsed);
}

}  // namespace

mlir::OpPrintingFlags WholeText() {
  constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();
  return mlir::OpPrintingFlags()
      .elideLargeElementsAttrs(kNoLimit)
      .elideLargeResourceString(kNoLimit)
      .skipRegions(false)
      .enableDebugInfo(false);
}

std::string Print(mlir::Operation* op, const mlir::OpPrintingFlags& flags) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream, flags);
  return text;
}

std::string FirstDifference(llvm::StringRef one, llvm::StringRef other) {
  const size_t same = std::ranges::mismatch(one, other).in1 - one.begin();
  const size_t line = one.take_front(same).rfind('\n') + 1;
  const size_t start = same - std::min(same - line, kMaxShownBytes / 2);
  const auto shown = [&](llvm::StringRef text) {
    return text.substr(start, kMaxShownBytes).split('\n').first.trim().str();
  };
  return "- " + shown(one) + "\n+ " + shown(other);
}

std::optional<std::string> RoundTrip::FindFault(mlir::Operation* op, const std::string& text) {
  // A context that has read other texts may hold their resources and named types.
  if (context_ != nullptr && !FaultIn(*context_, op, text)) return std::nullopt;
  mlir::MLIRContext& own = *op->getContext();
  if (llvm::any_of(own.getLoadedDialects(), llvm::IsaPred<mlir::DynamicDialect>)) {
    return FaultIn(own, op, text);  // No other context knows what IRDL has defined.
  }
  context_ = std::make_unique<mlir::MLIRContext>(own.getDialectRegistry(),
                                                 mlir::MLIRContext::Threading::DISABLED);
  context_->allowUnregisteredDialects(own.allowsUnregisteredDialects());
  return FaultIn(*context_, op, text);
}

}  // namespace mlird

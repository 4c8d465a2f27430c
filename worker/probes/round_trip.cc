#include "worker/probes/round_trip.h"

#include <limits>

#include "lib/base/text.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/ExtensibleDialect.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Support/DebugStringHelper.h"
#include "worker/mlir_abi/versions.h"

namespace mlird {
namespace {

constexpr size_t kMaxShownBytes = 400;

std::string GenericText(mlir::Operation* op) {
  return Print(op, abi::WithPlainNames(WholeText()).printGenericOpForm().useLocalScope());
}

// A printer may leave out an attribute that has its default value.
bool SaysNothing(mlir::Operation* op, mlir::NamedAttribute attribute) {
  const mlir::Attribute value = attribute.getValue();
  if (const auto list = llvm::dyn_cast<mlir::ArrayAttr>(value)) {
    return llvm::all_of(list, [](mlir::Attribute item) {
      return item == mlir::DictionaryAttr::get(item.getContext());
    });
  }
  if (const auto list = llvm::dyn_cast<mlir::DenseArrayAttr>(value)) return list.empty();
  // Only an op's own attributes have defaults, and the usual one is zero.
  const auto number = llvm::dyn_cast<mlir::IntegerAttr>(value);
  return number && number.getValue().isZero() && op->getInherentAttr(attribute.getName());
}

// The parser simplifies affine expressions, and merges equal operands of a map.
bool IsRespelled(mlir::Attribute one, mlir::Attribute other) {
  return llvm::isa<mlir::AffineMapAttr, mlir::IntegerSetAttr>(one) &&
         mlir::debugString(one) != mlir::debugString(other);
}

// Takes off what may differ without harm. A parser may also fill in any attribute.
void DropHarmless(mlir::Operation* printed, mlir::Operation* parsed) {
  std::vector<mlir::Operation*> twins;
  parsed->walk([&](mlir::Operation* op) { twins.push_back(op); });
  size_t next = 0;
  printed->walk([&](mlir::Operation* op) {
    if (next == twins.size()) return;
    mlir::Operation* twin = twins[next++];
    const mlir::DictionaryAttr own = op->getAttrDictionary();
    const mlir::DictionaryAttr other = twin->getAttrDictionary();
    const auto drop = [](mlir::Operation* from, mlir::StringAttr name) {
      if (!from->removeDiscardableAttr(name)) from->setInherentAttr(name, {});
    };
    for (const mlir::NamedAttribute attribute : own) {
      const std::optional<mlir::NamedAttribute> kept =
          other.getNamed(attribute.getName().getValue());
      if (!kept && SaysNothing(op, attribute)) drop(op, attribute.getName());
      if (!kept || !IsRespelled(attribute.getValue(), kept->getValue())) continue;
      drop(op, attribute.getName());
      drop(twin, kept->getName());
      op->setOperands({});
      twin->setOperands({});
    }
    for (const mlir::NamedAttribute attribute : other) {
      if (!own.get(attribute.getName().getValue())) drop(twin, attribute.getName());
    }
  });
}

std::optional<std::string> FaultIn(mlir::MLIRContext& context, mlir::Operation* op,
                                   const std::string& text, RoundTrip::Compare compare) {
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
  if (GenericText(op) == GenericText(&block.front())) return std::nullopt;
  const mlir::OwningOpRef<mlir::Operation*> copy = op->clone();
  for (mlir::Operation* root : {*copy, &block.front()}) {
    root->walk([](mlir::Operation* nested) { nested->removeDiscardableAttr(kLinalgCache); });
  }
  if (compare == RoundTrip::Compare::kByMeaning) DropHarmless(*copy, &block.front());
  const std::string printed = GenericText(*copy);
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

std::optional<std::string> RoundTrip::FindFault(mlir::Operation* op, const std::string& text) {
  // A context that has read other texts may hold their resources and named types.
  if (context_ != nullptr && !FaultIn(*context_, op, text, compare_)) return std::nullopt;
  mlir::MLIRContext& own = *op->getContext();
  if (llvm::any_of(own.getLoadedDialects(), llvm::IsaPred<mlir::DynamicDialect>)) {
    return FaultIn(own, op, text, compare_);  // No other context knows what IRDL has defined.
  }
  context_ = std::make_unique<mlir::MLIRContext>(own.getDialectRegistry(),
                                                 mlir::MLIRContext::Threading::DISABLED);
  context_->allowUnregisteredDialects(own.allowsUnregisteredDialects());
  return FaultIn(*context_, op, text, compare_);
}

}  // namespace mlird

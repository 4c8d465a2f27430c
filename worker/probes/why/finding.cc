#include "worker/probes/why/finding.h"

#include "lib/base/text.h"
#include "lib/report/why_text.h"
#include "lib/wire/fields.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinOps.h"
#include "worker/probes/diagnostics.h"

namespace mlird {
namespace {

constexpr size_t kMaxIrBytes = 400;
constexpr size_t kMaxAttributeBytes = 100;
constexpr size_t kMaxNameBytes = 500;
constexpr size_t kMaxSourceLineBytes = 1000;
constexpr size_t kMaxCastNeighbors = 4;
constexpr size_t kMaxCastChain = 16;
constexpr int kMaxKinds = 1000;
constexpr int kMaxReasonsPerKind = 3;

std::string Name(llvm::StringRef name) {
  return ValidUtf8(OneLine({name.data(), name.size()}, kMaxNameBytes));
}

mlir::StringAttr SymbolOf(mlir::Operation* op) {
  if (!llvm::isa<mlir::SymbolOpInterface>(op)) return nullptr;
  return op->getAttrOfType<mlir::StringAttr>(mlir::SymbolTable::getSymbolAttrName());
}

mlir::StringAttr EnclosingSymbol(mlir::Operation* op) {
  while ((op = op->getParentOp()) != nullptr) {
    if (const mlir::StringAttr symbol = SymbolOf(op)) return symbol;
  }
  return nullptr;
}

// A pass that failed may have left operands unset.
llvm::SmallVector<mlir::Type> OperandTypes(mlir::Operation* op) {
  llvm::SmallVector<mlir::Type> types;
  for (const mlir::Value operand : op->getOperands()) {
    if (operand) types.push_back(operand.getType());
  }
  return types;
}

v1::CastNeighbor Neighbor(mlir::Operation* op) {
  v1::CastNeighbor neighbor;
  neighbor.set_op_name(Name(op->getName().getStringRef()));
  if (const auto place = FileLocation(op->getLoc())) *neighbor.mutable_location() = *place;
  return neighbor;
}

std::vector<v1::CastNeighbor> SourcesOf(mlir::Operation* cast) {
  std::vector<v1::CastNeighbor> sources;
  llvm::SmallSetVector<mlir::Operation*, 4> casts;
  casts.insert(cast);
  for (size_t i = 0; i < std::min(casts.size(), kMaxCastChain); ++i) {
    for (mlir::Value operand : casts[i]->getOperands()) {
      if (!operand || sources.size() == kMaxCastNeighbors) break;
      if (mlir::Operation* maker = operand.getDefiningOp()) {
        if (IsCast(maker)) {
          casts.insert(maker);
        } else {
          sources.push_back(Neighbor(maker));
        }
      } else if (mlir::Operation* owner = operand.getParentBlock()->getParentOp()) {
        mlir::Block* const block = operand.getParentBlock();
        v1::CastNeighbor& source = sources.emplace_back(Neighbor(owner));
        source.set_block_argument(llvm::cast<mlir::BlockArgument>(operand).getArgNumber());
        source.set_block(std::distance(block->getParent()->begin(), block->getIterator()));
      }
    }
  }
  return sources;
}

std::vector<v1::CastNeighbor> UsersOf(mlir::Operation* cast) {
  llvm::SmallSetVector<mlir::Operation*, 4> casts;
  llvm::SmallSetVector<mlir::Operation*, 4> users;
  casts.insert(cast);
  for (size_t i = 0; i < std::min(casts.size(), kMaxCastChain); ++i) {
    for (mlir::Operation* user : casts[i]->getUsers()) {
      if (users.size() == kMaxCastNeighbors) break;
      (IsCast(user) ? casts : users).insert(user);
    }
  }
  std::vector<v1::CastNeighbor> neighbors;
  for (mlir::Operation* user : users) neighbors.push_back(Neighbor(user));
  return neighbors;
}

// Without the IR and the source line, which only a listed op needs.
v1::UnconvertedOp Outline(const Finding& finding) {
  v1::UnconvertedOp op;
  op.set_name(Name(finding.op.name.getStringRef()));
  if (const auto place = FileLocation(finding.op.location)) *op.mutable_location() = *place;
  if (finding.op.symbol) op.set_symbol(Name(finding.op.symbol.getValue()));
  op.set_pass_name(finding.pass_name);
  op.set_cause(finding.cause);
  op.set_fails_pass(finding.fails_pass);
  op.mutable_cast_sources()->Add(finding.cast_sources.begin(), finding.cast_sources.end());
  op.mutable_cast_users()->Add(finding.cast_users.begin(), finding.cast_users.end());

  uint32_t omitted = 0;
  for (const auto& [visit, count] : finding.history) {
    omitted += visit->omitted_attempts;
    for (const v1::MatchAttempt& attempt : visit->attempts) {
      if (op.attempts_size() == kMaxAttemptsPerOp) {
        ++omitted;
        continue;
      }
      v1::MatchAttempt& listed = *op.add_attempts() = attempt;
      listed.set_count(count);
    }
  }
  op.set_omitted_attempts(omitted);
  return op;
}

void AddToKinds(const std::vector<Finding>& findings, v1::WhyReport& report) {
  llvm::StringMap<v1::UnconvertedKind*> kinds;
  for (v1::UnconvertedKind& kind : *report.mutable_kinds()) kinds[kind.name()] = &kind;
  for (const Finding& finding : findings) {
    v1::UnconvertedKind*& kind = kinds[Name(finding.op.name.getStringRef())];
    if (kind == nullptr && report.kinds_size() == kMaxKinds) {
      report.set_ops_of_omitted_kinds(report.ops_of_omitted_kinds() + 1);
      continue;
    }
    if (kind == nullptr || kind->reasons_size() < kMaxReasonsPerKind) {
      const v1::UnconvertedOp op = Outline(finding);
      if (kind == nullptr) {
        kind = report.add_kinds();
        kind->set_name(op.name());
        if (op.has_location()) *kind->mutable_location() = op.location();
        kind->set_pass_name(op.pass_name());
        kind->set_cause(op.cause());
      }
      const std::string reason = ShortReason(op);
      if (!llvm::is_contained(kind->reasons(), reason)) kind->add_reasons(reason);
    }
    kind->set_count(kind->count() + 1);
  }
}

// Which of `findings` get the `room` that there is: the first of each name, and then the earliest.
std::vector<bool> ChooseListed(const std::vector<Finding>& findings, size_t room) {
  std::vector<bool> listed(findings.size());
  llvm::DenseSet<mlir::OperationName> names;
  for (const bool firsts_only : {true, false}) {
    for (size_t i = 0; i < findings.size() && room > 0; ++i) {
      if (listed[i] || (firsts_only && !names.insert(findings[i].op.name).second)) continue;
      listed[i] = true;
      --room;
    }
  }
  return listed;
}

}  // namespace

OpSnapshot OpSnapshot::Of(mlir::Operation* op) {
  return {
      .name = op->getName(),
      .location = op->getLoc(),
      .symbol = EnclosingSymbol(op),
      .attributes = op->getAttrDictionary(),
      .type = mlir::FunctionType::get(op->getContext(), OperandTypes(op), op->getResultTypes())};
}

std::string OpSnapshot::ShortIr() const {
  mlir::AsmState state(
      location.getContext(),
      mlir::OpPrintingFlags().elideLargeElementsAttrs(8).elideLargeResourceString(32));
  std::vector<std::string> shown;
  for (const mlir::NamedAttribute attribute : attributes) {
    if (attribute.getName().getValue().ends_with("SegmentSizes")) continue;
    std::string text = attribute.getName().str() + " = ";
    llvm::raw_string_ostream stream(text);
    attribute.getValue().print(stream, state);
    shown.push_back(OneLine(text, kMaxAttributeBytes));
  }
  std::string types;
  llvm::raw_string_ostream(types) << " : " << type;
  // The types say more than the attributes, so it is those that make room.
  std::string text = name.getStringRef().str();
  const size_t used = text.size() + types.size() + sizeof " {}";
  if (!shown.empty()) {
    const size_t room = kMaxIrBytes - std::min(used, kMaxIrBytes - kMaxAttributeBytes);
    text += " {" + OneLine(llvm::join(shown, ", "), room) + "}";
  }
  return ValidUtf8(OneLine(text + types, kMaxIrBytes));
}

uint64_t IdentityOf(mlir::Operation* op) {
  // Passes add attributes to functions all the time, so a symbol goes by its name.
  const mlir::StringAttr own_symbol = SymbolOf(op);
  const llvm::hash_code details =
      own_symbol ? mlir::hash_value(own_symbol)
                 : llvm::hash_combine(op->getRawDictionaryAttrs(), op->hashProperties());
  const auto hash = [](const auto& types) {
    return llvm::hash_combine_range(types.begin(), types.end());
  };
  return llvm::hash_combine(op->getName(), op->getLoc(), EnclosingSymbol(op), details,
                            hash(OperandTypes(op)), hash(op->getResultTypes()));
}

bool IsCast(mlir::Operation* op) { return llvm::isa<mlir::UnrealizedConversionCastOp>(op); }

Finding Finding::Of(mlir::Operation* op, VisitHistory history, v1::UnconvertedCause otherwise) {
  Finding finding = {.op = OpSnapshot::Of(op), .cause = otherwise, .history = std::move(history)};
  for (const auto& [visit, count] : llvm::reverse(finding.history)) {
    const bool was_tried = visit->cause != v1::UNCONVERTED_CAUSE_NO_PATTERN;
    if (!was_tried && visit != finding.history.back().first) continue;
    finding.cause = visit->cause;
    finding.pass_name = visit->pass_name;
    if (was_tried) break;
  }
  if (IsCast(op)) {
    finding.cause = v1::UNCONVERTED_CAUSE_LEFTOVER_CAST;
    finding.cast_sources = SourcesOf(op);
    finding.cast_users = UsersOf(op);
  }
  return finding;
}

std::optional<llvm::StringRef> SourceLines::At(const v1::Location& location) {
  if (location.file() != ValidUtf8(name_)) return std::nullopt;
  if (lines_.empty()) llvm::StringRef(text_).split(lines_, '\n');
  if (location.line() == 0 || location.line() > lines_.size()) return std::nullopt;
  const llvm::StringRef line = lines_[location.line() - 1].rtrim('\r');
  if (line.size() > kMaxSourceLineBytes || location.column() > line.size()) return std::nullopt;
  return line;
}

void AddToReport(const std::vector<Finding>& findings, size_t max_ops, SourceLines* source,
                 v1::WhyReport& report) {
  AddToKinds(findings, report);
  const std::vector<bool> listed = ChooseListed(findings, max_ops - report.ops_size());
  for (size_t i = 0; i < findings.size(); ++i) {
    if (!listed[i]) {
      report.set_omitted_ops(report.omitted_ops() + 1);
      continue;
    }
    v1::UnconvertedOp& op = *report.add_ops() = Outline(findings[i]);
    op.set_ir(findings[i].op.ShortIr());
    if (source == nullptr) continue;
    if (const auto line = source->At(op.location())) op.set_source_line(ValidUtf8(*line));
  }
}

}  // namespace mlird

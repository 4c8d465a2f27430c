#include "worker/probes/trace/input_lines.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SourceMgr.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/Diagnostics.h"
#include "worker/probes/trace/lineage.h"

namespace mlird {
namespace {

using mlir::Operation;

// Parses `text` again, in a context of its own, and asks the parser. Zero for an op that is not in
// the text. Empty if that does not give the same ops.
std::vector<uint32_t> LinesByParsing(const std::string& text, const std::vector<Operation*>& ops) {
  mlir::MLIRContext context(ops[0]->getContext()->getDialectRegistry(),
                            mlir::MLIRContext::Threading::DISABLED);
  context.allowUnregisteredDialects();
  const mlir::ScopedDiagnosticHandler silence(&context, [](mlir::Diagnostic&) {});
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text), {});
  mlir::Block block;
  mlir::AsmParserState state;
  const mlir::ParserConfig config(&context, /*verifyAfterParse=*/false);
  if (mlir::parseAsmSourceFile(sources, &block, config, &state).failed()) return {};

  std::vector<Operation*> twins;
  for (Operation& op : block) llvm::append_range(twins, OpsIn(&op));
  if (twins.size() != ops.size() && twins.size() + 1 != ops.size()) return {};
  std::vector<uint32_t> lines(ops.size() - twins.size());  // For an implicit module.
  for (Operation* twin : twins) {
    if (twin->getName().getStringRef() != ops[lines.size()]->getName().getStringRef()) return {};
    const auto* definition = state.getOpDef(twin);
    lines.push_back(definition == nullptr ? 0 : sources.FindLineNumber(definition->loc.Start));
  }
  return lines;
}

bool MayHaveLocations(llvm::StringRef text) {
  for (size_t at = 0; (at = text.find("loc", at)) != llvm::StringRef::npos; at += 3) {
    if ((at == 0 || !llvm::isAlpha(text[at - 1])) && text.substr(at + 3).ltrim().starts_with("("))
      return true;
  }
  return false;
}

}  // namespace

void InputLines::Note(const llvm::MemoryBuffer& file, llvm::StringRef part) {
  const bool is_text = !mlir::isBytecode(file);
  name_ = is_text ? file.getBufferIdentifier() : "";
  // The resources at the end are most of a model, and hold no op.
  const llvm::StringRef ops = is_text ? part.split("\n{-#").first : "";
  text_.clear();
  if (!MayHaveLocations(ops)) return;
  text_.assign(std::count(file.getBufferStart(), part.begin(), '\n'), '\n');
  text_ += ops;
}

InputLines::Found InputLines::Find(const std::vector<Operation*>& ops) {
  Found found = {.file = std::exchange(name_, "")};
  if (!text_.empty()) found.lines = LinesByParsing(std::exchange(text_, ""), ops);
  const bool is_parsed = !found.lines.empty();
  found.lines.resize(ops.size());
  llvm::DenseMap<Operation*, uint32_t> lines_of_holders;
  for (const auto& [op, line] : llvm::zip(ops, found.lines)) {
    const auto place = is_parsed ? nullptr : op->getLoc()->findInstanceOf<mlir::FileLineColLoc>();
    if (place && found.file.empty()) found.file = place.getFilename().str();
    if (place && place.getFilename() == found.file) line = place.getLine();
    if (!place && line == 0) line = lines_of_holders.lookup(op->getParentOp());
    if (op->getNumRegions() > 0) lines_of_holders[op] = line;
  }

  // Before MLIR 21, each part of a split file counts its lines from 1.
  llvm::StringRef part = found.file;
  uint32_t first_line = 0;
  if (part.consume_front("within split at ") && part.consume_back(" offset ") &&
      !part.rsplit(':').second.getAsInteger(10, first_line)) {
    for (uint32_t& line : found.lines) line += line == 0 ? 0 : first_line - 1;
    found.file = part.rsplit(':').first.str();
  }
  return found;
}

}  // namespace mlird

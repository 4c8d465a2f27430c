#include "worker/probes/trace/step_diagnostics.h"

#include "lib/wire/fields.h"
#include "worker/probes/diagnostics.h"
#include "worker/probes/trace/lineage.h"

namespace mlird {
namespace {

using mlir::Operation;

constexpr int kMaxDiagnostics = 100;
// Printing an op numbers all the values of its function.
constexpr int kMaxPrintedOps = 50;

v1::Diagnostic Describe(const mlir::Diagnostic& diagnostic) {
  constexpr v1::Severity kSeverities[] = {v1::SEVERITY_NOTE, v1::SEVERITY_WARNING,
                                          v1::SEVERITY_ERROR, v1::SEVERITY_REMARK};
  v1::Diagnostic result;
  result.set_severity(kSeverities[static_cast<int>(diagnostic.getSeverity())]);
  result.set_message(ValidUtf8(diagnostic.str()));
  if (const auto place = FileLocation(diagnostic.getLocation()))
    *result.mutable_location() = *place;
  for (const mlir::Diagnostic& note : diagnostic.getNotes()) *result.add_notes() = Describe(note);
  return result;
}

// Up to its operands, as "see current operation" has it.
std::string StartOfText(Operation* op) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream, mlir::OpPrintingFlags()
                        .printGenericOpForm()
                        .useLocalScope()
                        .skipRegions()
                        .elideLargeElementsAttrs());
  return text.substr(0, text.find(')') + 1);
}

// A lowering gives many ops one location. What the diagnostic says tells them apart, or else
// it is about the op whose location that was in the input, which was named `first_name`.
Operation* Choose(std::vector<Operation*> ops, const Operation* suspect, const v1::Diagnostic& said,
                  llvm::StringRef first_name, int& prints_left) {
  std::string words = said.message();
  for (const v1::Diagnostic& note : said.notes()) words += "\n" + note.message();
  const auto is_named = [&](Operation* op) {
    const std::string name = op->getName().getStringRef().str();
    return words.find("'" + name + "'") != std::string::npos ||
           words.find('"' + name + '"') != std::string::npos;
  };
  if (llvm::any_of(ops, is_named)) {
    llvm::erase_if(ops, std::not_fn(is_named));
  } else if (ops.size() > 1) {
    llvm::erase_if(ops, [&](Operation* op) { return op->getName().getStringRef() != first_name; });
  }
  if (ops.size() < 2) return ops.empty() ? nullptr : ops[0];
  // A conversion is rolled back, after which the values have other names.
  const auto found = llvm::find(ops, suspect);
  if (found != ops.end() && words.starts_with("failed to legalize")) return *found;
  for (Operation* op : ops) {
    if (prints_left-- > 0 && words.find(StartOfText(op)) != std::string::npos) return op;
  }
  return ops[0];
}

}  // namespace

void StepDiagnostics::Add(const mlir::Diagnostic& diagnostic, const Operation* suspect,
                          v1::TraceStep& step) {
  if (step.diagnostics_size() == kMaxDiagnostics) return;
  v1::Diagnostic described = Describe(diagnostic);
  if (!expected_.extract(described.SerializeAsString()).empty()) return;
  *step.add_diagnostics() = std::move(described);
  clues_.push_back({diagnostic.getLocation(), suspect});
}

void StepDiagnostics::Expect(const v1::TraceStep& inner) {
  for (const v1::Diagnostic& said : inner.diagnostics()) expected_.insert(said.SerializeAsString());
}

std::vector<Operation*> StepDiagnostics::FindOps(Operation* root, const v1::TraceStep& step,
                                                 const NamesByLocation& input) const {
  if (clues_.empty()) return {};
  llvm::DenseMap<mlir::Location, std::vector<Operation*>> by_location;
  for (const Clue& clue : clues_) by_location.try_emplace(clue.location);
  for (Operation* op : OpsIn(root)) {
    const auto found = by_location.find(op->getLoc());
    if (found != by_location.end()) found->second.push_back(op);
  }
  std::vector<Operation*> ops;
  int prints_left = kMaxPrintedOps;
  for (const auto& [clue, said] : llvm::zip(clues_, step.diagnostics())) {
    ops.push_back(Choose(by_location[clue.location], clue.suspect, said,
                         input.lookup(clue.location), prints_left));
  }
  return ops;
}

}  // namespace mlird

// Makes the reducer's candidates. Reading, editing, verifying and printing a module that crashes
// the compiler can crash too, which is why this is a task and reports chunk by chunk.

#include "llvm/Support/SourceMgr.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/ParseUtilities.h"
#include "worker/edit/edits.h"
#include "worker/edit/foreign.h"
#include "worker/runtime/child.h"

namespace mlird {
namespace {

using Module = mlir::OwningOpRef<mlir::Operation*>;

// An edit counts only if it lowers this or, leaving it equal, shortens the text. So a search ends.
struct Weight {
  uint64_t ops = 0;
  uint64_t parts = 0;

  auto operator<=>(const Weight&) const = default;
};

Weight Weigh(mlir::Operation* root, const internal::IrForm& form) {
  Weight weight;
  root->walk([&](mlir::Operation* op) {
    ++weight.ops;
    // An operand is worth more than the attribute of the constant that an op folds to.
    weight.parts += 2 * op->getNumOperands() + op->getNumResults() + op->getNumSuccessors() +
                    op->getAttrDictionary().size();
    if (form.locations() && !llvm::isa<mlir::UnknownLoc>(op->getLoc())) ++weight.parts;
    for (mlir::Region& region : op->getRegions()) {
      for (mlir::Block& block : region) weight.parts += 1 + block.getNumArguments();
    }
  });
  return weight;
}

std::string Print(mlir::Operation* root, const internal::IrForm& form) {
  mlir::OpPrintingFlags flags;
  flags.assumeVerified().printGenericOpForm(form.generic()).enableDebugInfo(form.locations());
  std::string text;
  llvm::raw_string_ostream stream(text);
  root->print(stream, flags);
  if (!text.ends_with('\n')) text += '\n';
  return text;
}

Module Read(mlir::MLIRContext& context, const internal::IrForm& form) {
  std::unique_ptr<llvm::MemoryBuffer> input = mlir::openInputFile("-");
  if (input == nullptr) return nullptr;
  // Bytecode's resources stay in the buffer, which lives as long as the context needs it.
  const auto sources = std::make_shared<llvm::SourceMgr>();
  sources->AddNewSourceBuffer(std::move(input), llvm::SMLoc());
  return mlir::parseSourceFileForTool(sources, mlir::ParserConfig(&context, !form.unverified()),
                                      !form.no_implicit_module());
}

void ReportEdits(Child& child, mlir::Operation* root, const internal::EditTask& task) {
  const internal::IrForm& form = task.form();
  std::optional<ForeignProperties> foreign;
  if (task.is_foreign()) foreign.emplace(root);
  const auto print = [&](mlir::Operation* copy) {
    if (foreign) foreign->Restore(copy);
    return Print(copy, form);
  };
  const Weight old_weight = Weigh(root, form);
  internal::EditSurvey survey = SurveySites(root, task);
  survey.set_ops(old_weight.ops);
  child.ReportExtension(survey);
  std::optional<size_t> old_bytes;

  uint32_t found = 0;
  for (uint64_t end = std::min(task.end(), survey.sites()); end > 0 && found < task.wanted();) {
    const uint64_t begin = end - std::min(end, task.chunk());
    const Module copy(root->clone());
    EditSites(*copy, task, begin, end);
    end = begin;

    internal::EditedModule edited;
    const Weight weight = Weigh(*copy, form);
    edited.set_ops(weight.ops);
    if (weight <= old_weight && (form.unverified() || mlir::verify(*copy).succeeded())) {
      edited.set_text(print(*copy));
      if (weight == old_weight && task.kind() != internal::EDIT_KIND_REPRINT) {
        if (!old_bytes) old_bytes = print(*Module(root->clone())).size();
        if (edited.text().size() >= *old_bytes) edited.clear_text();
      }
    }
    if (!edited.text().empty()) ++found;
    child.ReportExtension(edited);
  }
}

}  // namespace

std::optional<int> EditModule(Child& child, mlir::DialectRegistry* registry) {
  internal::EditTask task;
  if (registry == nullptr || !child.request().task().UnpackTo(&task)) return std::nullopt;
  // Both are leaked, as the process is about to end.
  auto& context = *new mlir::MLIRContext(mlir::MLIRContext::Threading::DISABLED);
  if (!task.is_foreign()) context.appendDialectRegistry(*registry);
  context.allowUnregisteredDialects();
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler([](mlir::Diagnostic&) {});
  mlir::Operation* root = Read(context, task.form()).release();
  if (root == nullptr) return 1;
  ReportEdits(child, root, task);
  return 0;
}

}  // namespace mlird

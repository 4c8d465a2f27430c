#include "worker/check/scripts.h"

#include "llvm/Support/FileSystem.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"
#include "mlir/Parser/Parser.h"

namespace mlird::check {
namespace {

// The offset that marks a value that is known only when the script runs.
constexpr size_t kUnknownValue = 1;

// As transform.apply_registered_pass hands it to the pass.
std::optional<std::string> ValueText(mlir::Attribute value) {
  if (const auto text = llvm::dyn_cast<mlir::StringAttr>(value)) return text.str();
  if (const auto list = llvm::dyn_cast<mlir::ArrayAttr>(value)) {
    std::string joined;
    for (const mlir::Attribute item : list) {
      const std::optional<std::string> text = ValueText(item);
      if (!text) return std::nullopt;
      joined += (joined.empty() ? "" : ",") + *text;
    }
    return joined;
  }
  if (!llvm::isa<mlir::IntegerAttr, mlir::FloatAttr>(value)) return std::nullopt;
  std::string text;
  llvm::raw_string_ostream stream(text);
  value.print(stream, /*elideType=*/true);
  return text;
}

std::vector<PipelineProblem> CheckAppliedPass(mlir::Operation* op) {
  const auto name = op->getAttrOfType<mlir::StringAttr>("pass_name");
  if (!name) return {};
  PipelineElement pass = {.name = name.str()};
  if (const auto options = op->getAttrOfType<mlir::DictionaryAttr>("options")) {
    for (const mlir::NamedAttribute option : options) {
      const std::optional<std::string> value = ValueText(option.getValue());
      pass.options.push_back({.name = option.getName().str(),
                              .value = value,
                              .value_offset = value ? kUnknownValue + 1 : kUnknownValue});
    }
  }
  Problems problems;
  ResolvePass(std::move(pass), problems);
  std::vector<PipelineProblem> found = problems.Take();
  std::erase_if(found,
                [](const PipelineProblem& problem) { return problem.offset == kUnknownValue; });
  return found;
}

}  // namespace

bool RunsScripts(const Step& step) {
  return step.name == "transform-interpreter" || llvm::any_of(step.children, RunsScripts);
}

bool CheckScripts(mlir::Operation* input, bool as_errors) {
  bool ok = true;
  size_t count = 0;
  input->walk([&](mlir::Operation* op) {
    if (op->getName().getStringRef() != "transform.apply_registered_pass") return;
    if (count >= kMaxPipelineProblems) return;
    for (const PipelineProblem& problem : CheckAppliedPass(op)) {
      const bool is_error = as_errors && problem.level == Problems::Level::kError;
      (is_error ? mlir::emitError(op->getLoc()) : mlir::emitWarning(op->getLoc()))
          << problem.message;
      ok &= !is_error;
      ++count;
    }
  });
  return ok;
}

bool CheckScriptLibraries(const Step& step, mlir::Operation* input) {
  bool ok = true;
  for (const Step& child : step.children) ok &= CheckScriptLibraries(child, input);
  for (const PipelineOption& option : step.options) {
    if (option.name != "transform-library-paths" || !option.value) continue;
    for (const std::string_view item : SplitValueAtCommas(UnquoteValue(*option.value))) {
      const std::string path(UnquoteValue(item));
      if (path.empty() || llvm::sys::fs::is_directory(path)) continue;
      mlir::Block library;
      ok &= mlir::parseSourceFile(path, &library, input->getContext()).succeeded();
      for (mlir::Operation& op : library) ok &= CheckScripts(&op, /*as_errors=*/true);
    }
  }
  return ok;
}

}  // namespace mlird::check

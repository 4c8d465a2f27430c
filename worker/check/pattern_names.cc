#include "worker/check/pattern_names.h"

#include <map>
#include <set>

#include "absl/strings/str_replace.h"
#include "llvm/ADT/StringExtras.h"
#include "mlir/IR/PatternMatch.h"
#include "worker/check/suggest.h"

namespace mlird::check {
namespace {

// Without spaces and the namespaces that reports leave out.
std::string Shortened(std::string_view name) {
  return absl::StrReplaceAll(
      std::string(name),
      {{"(anonymous namespace)::", ""}, {"{anonymous}::", ""}, {"mlir::", ""}, {" ", ""}});
}

class PatternNames {
 public:
  explicit PatternNames(const mlir::DialectRegistry& registry) {
    mlir::MLIRContext context(registry, mlir::MLIRContext::Threading::DISABLED);
    context.loadAllAvailableDialects();
    mlir::RewritePatternSet patterns(&context);
    for (mlir::Dialect* dialect : context.getLoadedDialects()) {
      dialect->getCanonicalizationPatterns(patterns);
    }
    for (const mlir::RegisteredOperationName op : context.getRegisteredOperations()) {
      op.getCanonicalizationPatterns(patterns, &context);
    }
    for (const auto& pattern : patterns.getNativePatterns()) {
      Add(pattern->getDebugName());
      for (const llvm::StringRef label : pattern->getDebugLabels()) Add(label);
    }
  }

  void Check(PipelineOption& option, Problems& problems) const {
    std::vector<std::string> meant;
    std::string wrong;
    const auto parts = SplitValueAtCommas(UnquoteValue(*option.value));
    for (auto part = parts.begin(); part != parts.end() && !problems.is_full(); ++part) {
      std::string name(UnquoteValue(llvm::StringRef(*part).trim()));
      const bool is_known = exact_.contains(name);
      // MLIR also splits at the commas of a template.
      while (!is_known && llvm::count(name, '<') > llvm::count(name, '>') &&
             part + 1 != parts.end()) {
        name += "," + std::string(*++part);
      }
      const auto found = by_short_name_.find(Shortened(name));
      if (!is_known && found != by_short_name_.end()) {
        llvm::append_range(meant, found->second);
        wrong = name;
        continue;
      }
      meant.push_back(name);
      if (is_known || name.empty()) continue;
      std::vector<std::string> keys;
      keys.reserve(by_short_name_.size());
      for (const auto& [key, names] : by_short_name_) keys.push_back(key);
      problems.Warn(option.value_offset, "no pattern of 'canonicalize' is called " +
                                             QuoteForMessage(name) +
                                             Suggest(Shortened(name), keys).Clause());
    }
    if (wrong.empty()) return;
    option.value = QuoteList(meant);
    problems.Error(option.value_offset,
                   "MLIR would pass over " + QuoteForMessage(wrong) +
                       ", since it needs a pattern's whole name; write " + PrintOptions({option}),
                   true);
  }

 private:
  void Add(llvm::StringRef name) {
    if (!name.empty() && exact_.insert(name.str()).second) {
      by_short_name_[Shortened(name)].push_back(name.str());
    }
  }

  std::set<std::string> exact_;
  std::map<std::string, std::vector<std::string>> by_short_name_;
};

void FindOptions(Step& step, std::vector<PipelineOption*>& found) {
  for (Step& child : step.children) FindOptions(child, found);
  if (step.name != "canonicalize") return;
  for (PipelineOption& option : step.options) {
    if ((option.name == "disable-patterns" || option.name == "enable-patterns") &&
        !UnquoteValue(option.value.value_or("")).empty()) {
      found.push_back(&option);
    }
  }
}

}  // namespace

void CheckPatternNames(Step& root, const mlir::DialectRegistry& registry, Problems& problems) {
  std::vector<PipelineOption*> options;
  FindOptions(root, options);
  if (options.empty()) return;
  const PatternNames names(registry);
  for (PipelineOption* option : options) names.Check(*option, problems);
}

}  // namespace mlird::check

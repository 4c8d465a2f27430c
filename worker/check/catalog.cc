#include "worker/check/catalog.h"

#include <unistd.h>

#include "lib/pipeline/syntax.h"
#include "llvm/ADT/StringSwitch.h"

namespace mlird::check {
namespace {

using mlir::detail::PassOptions;
// LLVM's option parsers print their complaints, and take no stream to print them to.
class MutedErrors {
 public:
  MutedErrors() : saved_(dup(STDERR_FILENO)) { close(STDERR_FILENO); }
  MutedErrors(const MutedErrors&) = delete;
  ~MutedErrors() {
    dup2(saved_, STDERR_FILENO);
    close(saved_);
    llvm::errs().clear_error();
  }

 private:
  const int saved_;
};

}  // namespace

const std::vector<std::string>& AllPassNames() {
  // The registry cannot be listed, but each of its entries is also a flag of mlir-opt.
  static const auto& names = *[] {
    auto* found = new std::vector<std::string>;
    for (const auto& [flag, option] : llvm::cl::getRegisteredOptions()) {
      if (FindPass(flag) != nullptr) found->push_back(flag.str());
    }
    llvm::sort(*found);
    return found;
  }();
  return names;
}

const mlir::PassRegistryEntry* FindPass(llvm::StringRef name) {
  if (const auto* pipeline = mlir::PassPipelineInfo::lookup(name)) return pipeline;
  return mlir::PassInfo::lookup(name);
}

std::unique_ptr<mlir::OpPassManager> BuildPasses(const mlir::PassRegistryEntry& entry,
                                                 llvm::StringRef options, std::string& error) {
  // With explicit nesting, a registered pipeline's misplaced pass would be a fatal error.
  auto passes = std::make_unique<mlir::OpPassManager>(mlir::OpPassManager::Nesting::Implicit);
  std::optional<MutedErrors> muted;
  if (!options.empty()) muted.emplace();
  const llvm::LogicalResult built =
      entry.addToPipeline(*passes, options, [&](const llvm::Twine& message) {
        error = llvm::StringRef(message.str()).trim();
        return llvm::failure();
      });
  if (built.failed()) return nullptr;
  return passes;
}

void OptionSet::With(const mlir::PassRegistryEntry& entry,
                     llvm::function_ref<void(OptionSet&)> use) {
  bool has_options = false;
  const auto visit = [&](const PassOptions& options) {
    has_options = true;
    OptionSet set(const_cast<PassOptions&>(options));  // They were made just for this call.
    use(set);
  };
  VisitOptions(entry, visit);
  if (!has_options) visit(PassOptions());
}

llvm::cl::Option* OptionSet::Find(llvm::StringRef name) const {
  return OptionsByName(options_).lookup(name);
}

std::vector<std::string> OptionSet::Names() const {
  std::vector<std::string> names;
  for (const auto& [name, option] : OptionsByName(options_)) names.push_back(name.str());
  llvm::sort(names);
  return names;
}

OptionSet::Type OptionSet::TypeOf(llvm::StringRef name) const {
  llvm::cl::Option& option = *Find(name);
  // An option tells its choices only while it has no name.
  llvm::SmallVector<llvm::StringRef> choices;
  const llvm::StringRef own_name = std::exchange(option.ArgStr, "");
  option.getExtraOptionNames(choices);
  option.ArgStr = own_name;

  const char* type = llvm::StringSwitch<const char*>(ValueTypeOf(option))
                         .Case("", choices.empty() ? "bool" : "choice")
                         .Case("int", "integer")
                         .Case("long", "integer")
                         .Case("uint", "unsigned integer")
                         .Case("ulong", "unsigned integer")
                         .Case("number", "number")
                         .Case("string", name.ends_with("pipeline") ? "pipeline" : "string")
                         .Case("pass-manager", "pipeline")
                         .Default(choices.empty() ? "value" : "choice");
  return {
      .name = type, .is_list = IsListOption(option), .choices = {choices.begin(), choices.end()}};
}

bool OptionSet::Accepts(llvm::StringRef text) {
  const MutedErrors muted;
  return options_.parseFromString(text, llvm::nulls()).succeeded();
}

std::map<std::string, std::string> OptionSet::TakeDefaults() {
  // MLIR's printer crashes on a default that is none of its option's choices.
  std::vector<std::string> nameless;
  for (const std::string& name : Names()) {
    const Type type = TypeOf(name);
    // An option of a type that has no parser has no choices at all.
    if (type.name == "value" && !type.is_list && !HasNamedValue(*Find(name))) return {};
    if (type.choices.empty() || type.is_list || HasNamedValue(*Find(name))) continue;
    Accepts(name + "=" + type.choices[0]);
    nameless.push_back(name);
  }
  std::string text;
  llvm::raw_string_ostream stream(text);
  options_.print(stream);

  std::map<std::string, std::string> defaults;
  std::vector<PipelineProblem> ignored;
  for (const PipelineOption& option :
       ParseOptions(llvm::StringRef(text).slice(1, text.size() - 1), 0, ignored)) {
    if (llvm::is_contained(nameless, option.name) || !option.value) continue;
    defaults[option.name] = UnquoteValue(*option.value);
  }
  return defaults;
}

bool NeedsSymbolTable(const mlir::Pass& pass) {
  return pass.getArgument() == "inline" || pass.getArgument() == "symbol-dce";
}

}  // namespace mlird::check

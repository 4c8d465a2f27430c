// The tasks behind `mlird passes` and `mlird dialects`.

#include "lib/wire/fields.h"
#include "llvm/ADT/StringExtras.h"
#include "mlir/IR/OpDefinition.h"
#include "mlird/v1/pipeline_service.pb.h"
#include "worker/check/catalog.h"
#include "worker/check/suggest.h"
#include "worker/runtime/child.h"

namespace mlird::check {
namespace {

// Many are wrapped and indented as they stand in their source files.
std::string Prose(llvm::StringRef text) {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(text, words);
  return ValidUtf8(llvm::join(words, " "));
}

void DescribeOptions(OptionSet& options, v1::PassDescription& pass) {
  std::map<std::string, std::string> defaults = options.TakeDefaults();
  for (const std::string& name : options.Names()) {
    const OptionSet::Type type = options.TypeOf(name);
    v1::PassOptionDescription& option = *pass.add_options();
    option.set_name(ValidUtf8(name));
    option.set_summary(Prose(options.Summary(name)));
    option.set_type(type.name);
    option.set_is_list(type.is_list);
    for (const std::string& choice : type.choices) option.add_choices(ValidUtf8(choice));
    option.set_default_value(ValidUtf8(defaults[name]));
  }
}

void DescribePass(const mlir::PassRegistryEntry& entry, v1::PassDescription& description) {
  description.set_name(ValidUtf8(entry.getPassArgument()));
  description.set_summary(Prose(entry.getPassDescription()));
  description.set_is_pipeline(mlir::PassPipelineInfo::lookup(entry.getPassArgument()) != nullptr);
  OptionSet::With(entry, [&](OptionSet& options) { DescribeOptions(options, description); });

  std::string error;
  const std::unique_ptr<mlir::OpPassManager> passes = BuildPasses(entry, "", error);
  if (passes == nullptr) return;
  for (const mlir::Pass& pass : passes->getPasses()) {
    if (pass.getOpName()) {
      description.set_anchor(ValidUtf8(*pass.getOpName()));
      description.clear_anchor_interface();
      return;
    }
    if (description.anchor_interface().empty()) {
      description.set_anchor_interface(NeedsSymbolTable(pass) ? "SymbolTable"
                                                              : ValidUtf8(RequiredInterface(pass)));
    }
  }
}

void DescribeOps(const mlir::DialectRegistry& registry, v1::DialectDescription& dialect) {
  // Leaked, as the process is about to end. Loading one dialect can add ops to another.
  auto& context = *new mlir::MLIRContext(registry, mlir::MLIRContext::Threading::DISABLED);
  context.loadAllAvailableDialects();
  for (const mlir::RegisteredOperationName name : context.getRegisteredOperations()) {
    if (name.getDialectNamespace() != dialect.name()) continue;
    v1::OpDescription& op = *dialect.add_ops();
    op.set_name(ValidUtf8(name.getStringRef()));
    op.set_can_anchor(name.hasTrait<mlir::OpTrait::IsIsolatedFromAbove>());
  }
  std::sort(dialect.mutable_ops()->pointer_begin(), dialect.mutable_ops()->pointer_end(),
            [](const auto* a, const auto* b) { return a->name() < b->name(); });
}

}  // namespace
}  // namespace mlird::check

namespace mlird {

std::optional<int> ListPasses(Child& child, mlir::DialectRegistry* /*registry*/) {
  v1::ListPassesRequest request;
  if (!child.request().task().UnpackTo(&request)) return std::nullopt;
  const llvm::StringRef word = llvm::StringRef(request.word()).ltrim('-');
  v1::ListPassesResponse response;
  for (const std::string& name : check::AllPassNames()) {
    const mlir::PassRegistryEntry& entry = *check::FindPass(name);
    if (llvm::StringRef(name).contains_insensitive(word) ||
        llvm::StringRef(check::Prose(entry.getPassDescription())).contains_insensitive(word)) {
      check::DescribePass(entry, *response.add_passes());
    }
  }
  if (response.passes().empty()) {
    for (const std::string& name : check::SuggestPass(word).names)
      response.add_suggestions(ValidUtf8(name));
  }
  child.ReportExtension(response);
  return 0;
}

std::optional<int> ListDialects(Child& child, mlir::DialectRegistry* registry) {
  v1::ListDialectsRequest request;
  if (!child.request().task().UnpackTo(&request)) return std::nullopt;
  std::vector<std::string> names;
  for (const llvm::StringRef name : registry->getDialectNames()) names.push_back(ValidUtf8(name));

  v1::ListDialectsResponse response;
  if (request.name().empty()) {
    for (const std::string& name : names) response.add_dialects()->set_name(name);
  } else if (llvm::is_contained(names, request.name())) {
    response.add_dialects()->set_name(request.name());
    check::DescribeOps(*registry, *response.mutable_dialects(0));
  } else {
    for (const std::string& name : Suggest(request.name(), names).names)
      response.add_suggestions(name);
  }
  child.ReportExtension(response);
  return 0;
}

}  // namespace mlird

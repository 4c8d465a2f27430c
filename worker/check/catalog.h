// What MLIR's registry knows of passes, including what it offers only as help text. None of this
// needs an MLIRContext. Runs in a child, on one thread.

#ifndef MLIRD_WORKER_CHECK_CATALOG_H_
#define MLIRD_WORKER_CHECK_CATALOG_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "worker/mlir_abi/pass_internals.h"

namespace mlird::check {

inline constexpr char kModuleOp[] = "builtin.module";
inline constexpr char kFunctionOp[] = "func.func";
inline constexpr char kFunctionInterface[] = "FunctionOpInterface";
inline constexpr char kAnyOp[] = "any";

// Of passes and registered pipelines, sorted.
const std::vector<std::string>& AllPassNames();

// Null if there is no such pass or registered pipeline.
const mlir::PassRegistryEntry* FindPass(llvm::StringRef name);

// The passes that `entry` stands for, in a manager that takes passes for any op. Returns null, and
// sets `error` if there is a reason, where the entry refuses `options`.
std::unique_ptr<mlir::OpPassManager> BuildPasses(const mlir::PassRegistryEntry& entry,
                                                 llvm::StringRef options, std::string& error);

// The options of one pass, with their default values.
class OptionSet {
 public:
  struct Type {
    // As in v1::PassOptionDescription.
    std::string name;
    bool is_list = false;
    std::vector<std::string> choices;
  };

  // The set lives only for the call of `use`.
  static void With(const mlir::PassRegistryEntry& entry, llvm::function_ref<void(OptionSet&)> use);

  std::vector<std::string> Names() const;
  bool Has(llvm::StringRef name) const { return Find(name) != nullptr; }

  // These are for an option that it has.
  llvm::StringRef Summary(llvm::StringRef name) const { return Find(name)->HelpStr; }
  Type TypeOf(llvm::StringRef name) const;

  // Whether the pass's own parser takes `text`, such as "max-iterations=3".
  bool Accepts(llvm::StringRef text);

  // By name, as a pipeline spells them. It may change the options' values.
  std::map<std::string, std::string> TakeDefaults();

 private:
  explicit OptionSet(mlir::detail::PassOptions& options) : options_(options) {}
  llvm::cl::Option* Find(llvm::StringRef name) const;

  mlir::detail::PassOptions& options_;
};

// For the passes that MLIR schedules on any op, and that then fail on most.
bool NeedsSymbolTable(const mlir::Pass& pass);

}  // namespace mlird::check

#endif  // MLIRD_WORKER_CHECK_CATALOG_H_

// What MLIR knows of passes and their options, and keeps out of its API.

#ifndef MLIRD_WORKER_MLIR_ABI_PASS_INTERNALS_H_
#define MLIRD_WORKER_MLIR_ABI_PASS_INTERNALS_H_

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace mlird {

// The pass in which MLIR keeps a nest.
inline bool IsAdaptor(const mlir::Pass& pass) {
  return pass.getName().ends_with("OpToOpPassAdaptor");
}

// Those of an adaptor, and none for another pass.
llvm::MutableArrayRef<mlir::OpPassManager> NestedManagers(mlir::Pass& pass);

// The interface that an op needs for `pass`, without its namespace, or empty. Of a pass without
// RTTI, it can tell only FunctionOpInterface.
std::string RequiredInterface(const mlir::Pass& pass);

bool CanSchedule(const mlir::Pass& pass, mlir::RegisteredOperationName op);

// Calls `visit` with a fresh set of the entry's options, if it has any.
void VisitOptions(const mlir::PassRegistryEntry& entry,
                  llvm::function_ref<void(const mlir::detail::PassOptions&)> visit);

using OptionMap = decltype(llvm::cl::SubCommand::OptionsMap);
const OptionMap& OptionsByName(mlir::detail::PassOptions& options);

// As --help spells it, such as "ulong". Empty for a bool.
std::string ValueTypeOf(llvm::cl::Option& option);
bool IsListOption(const llvm::cl::Option& option);

// Whether the value of an option with choices is one of them.
bool HasNamedValue(const llvm::cl::Option& option);

}  // namespace mlird

#endif  // MLIRD_WORKER_MLIR_ABI_PASS_INTERNALS_H_

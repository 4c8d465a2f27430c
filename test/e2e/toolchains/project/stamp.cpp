// --stamp, which shows the build that ran it: it marks its op with a word from the program or
// plugin that holds it, and one from a shared library. With the word "reject", it fails.

#include <fstream>

#include "mlir/Pass/Pass.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

const char* OwnWord();
const char* LibraryWord();

namespace {

struct Stamp : mlir::PassWrapper<Stamp, mlir::OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Stamp)

  Stamp() = default;
  Stamp(const Stamp& other) : PassWrapper(other) {}

  llvm::StringRef getArgument() const override { return "stamp"; }

  void runOnOperation() override {
    if (!gate.empty()) std::ifstream(gate).get();
    if (llvm::StringRef(OwnWord()) == "reject") return signalPassFailure();
    const std::string text = std::string("own=") + OwnWord() + " library=" + LibraryWord();
    getOperation()->setAttr("built.by", mlir::StringAttr::get(&getContext(), text));
  }

  Option<std::string> gate{*this, "gate", llvm::cl::desc("A named pipe to wait on first")};
};

// Cannot be added to a pipeline without an option.
struct Picky : mlir::PassWrapper<Picky, mlir::OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Picky)

  llvm::StringRef getArgument() const override { return "picky"; }

  llvm::LogicalResult initializeOptions(
      llvm::StringRef options,
      llvm::function_ref<llvm::LogicalResult(const llvm::Twine&)> complain) override {
    return options.empty() ? complain("picky needs an option") : llvm::success();
  }

  void runOnOperation() override {}
};

}  // namespace

void RegisterPicky() { mlir::PassRegistration<Picky>(); }
void RegisterStamp() { mlir::PassRegistration<Stamp>(); }

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "stamp", "1", RegisterStamp};
}

// tamper: makes the first function invalid or valid again, in place.

#include <unistd.h>

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlird::testing {
namespace {

constexpr char kVisibility[] = "sym_visibility";

class TamperPass : public mlir::PassWrapper<TamperPass, mlir::OperationPass<mlir::ModuleOp>> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TamperPass)

  TamperPass() = default;
  TamperPass(const TamperPass& other) : PassWrapper(other) {}

  llvm::StringRef getArgument() const override { return "tamper"; }
  llvm::StringRef getDescription() const override { return "Breaks or mends the first function"; }

  void runOnOperation() override {
    mlir::Operation& function = getOperation().getBody()->front();
    const auto set = [&](const char* text) {
      function.setAttr(kVisibility, mlir::StringAttr::get(&getContext(), text));
    };
    const auto visibility = function.getAttrOfType<mlir::StringAttr>(kVisibility);
    const bool is_broken = visibility && visibility == "broken";
    const std::string& how = how_;
    if (how == "break") set("broken");
    if (how == "mend") set("public");
    if (how == "crash-if-broken" && is_broken) abort();
    while (how == "hang-if-broken" && is_broken) pause();
  }

 private:
  Option<std::string> how_{*this, "how", llvm::cl::desc("What to do")};
};

const mlir::PassRegistration<TamperPass> kRegistration;

}  // namespace
}  // namespace mlird::testing

// fault{kind=K only=SYMBOL}: fails in the way K, on every op or only on the one with that name.

#include <unistd.h>

#include <csignal>
#include <cstring>

#include "mlir/IR/SymbolTable.h"
#include "mlir/Pass/Pass.h"

namespace mlird::testing {
namespace {

[[gnu::noinline]] int Recurse(int depth) {
  volatile char frame[256] = {};
  return depth < 0 ? 0 : Recurse(depth + 1) + frame[0];
}

class FaultPass : public mlir::PassWrapper<FaultPass, mlir::OperationPass<>> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FaultPass)

  FaultPass() = default;
  FaultPass(const FaultPass& other) : PassWrapper(other) {}

  llvm::StringRef getArgument() const override { return "fault"; }
  llvm::StringRef getDescription() const override { return "Fails on purpose"; }

  void runOnOperation() override {
    const auto symbol = getOperation()->getAttrOfType<mlir::StringAttr>("sym_name");
    if (!only_.empty() && (!symbol || symbol != only_)) return;
    const std::string& kind = kind_;
    if (kind == "segv") *static_cast<volatile int*>(nullptr) = 0;
    if (kind == "abort") abort();
    if (kind == "exit") exit(0);
    if (kind == "stack-overflow") Recurse(0);
    if (kind == "hang") {
      for (volatile bool forever = true; forever;) continue;
    }
    while (kind == "sleep") pause();
    while (kind == "memory") memset(new char[1 << 20], 1, 1 << 20);
    while (kind == "output") llvm::errs() << std::string(1 << 16, 'x');
    if (kind == "bad-utf8") getOperation()->emitWarning("bad \xFF\xFE bytes");
    if (kind == "error") {
      getOperation()->emitError("failed on purpose");
      signalPassFailure();
    }
  }

 private:
  Option<std::string> kind_{*this, "kind", llvm::cl::desc("How to fail")};
  Option<std::string> only_{*this, "only", llvm::cl::desc("The symbol to fail on")};
};

const mlir::PassRegistration<FaultPass> kRegistration;

}  // namespace
}  // namespace mlird::testing

// --misuse, a pass on any function that fails one of MLIR's assertions.

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Pass/Pass.h"

namespace {

struct Misuse : mlir::PassWrapper<Misuse, mlir::InterfacePass<mlir::FunctionOpInterface>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Misuse)

  llvm::StringRef getArgument() const override { return "misuse"; }
  void runOnOperation() override { getOperation()->getRegion(7); }
};

const mlir::PassRegistration<Misuse> kRegistration;

}  // namespace

// Leaves the driver an empty module to print, where nobody wants the job's result.

#include "mlir/IR/BuiltinOps.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/runtime/child.h"

namespace mlird {
namespace {

class OutputDropper : public Intervention {
  llvm::LogicalResult AfterPipeline(mlir::Operation* op, llvm::LogicalResult result) override {
    auto module = llvm::dyn_cast<mlir::ModuleOp>(op);
    if (module && result.succeeded()) {
      module.getBody()->clear();
      module->setDiscardableAttrs(mlir::DictionaryAttr::get(op->getContext()));
    }
    return result;
  }
};

}  // namespace

std::unique_ptr<Intervention> CreateOutputDropper(Child& child) {
  return child.request().no_output() ? std::make_unique<OutputDropper>() : nullptr;
}

}  // namespace mlird

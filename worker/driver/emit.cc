// --emit=llvm, bc, asm and obj. The module goes from the pipeline straight to LLVM, so it is never
// printed and parsed again, and an error points into the user's own file. The driver, whose own
// output is /dev/null, is left an empty module to print.

#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "mlir/IR/Operation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "worker/driver/codegen.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/runtime/child.h"

namespace mlird {
namespace {

class Emitter : public Intervention {
 public:
  explicit Emitter(const internal::ChildRequest& request) : request_(request) {}

  llvm::LogicalResult AfterPipeline(mlir::Operation* op, llvm::LogicalResult result) override {
    if (result.failed()) return result;
    AddTranslationsToLlvm(*op->getContext());
    // Both are leaked, as the process is about to end.
    auto& context = *new llvm::LLVMContext;
    llvm::Module* module = mlir::translateModuleToLLVMIR(op, context).release();
    if (module == nullptr) return llvm::failure();
    for (mlir::Region& region : op->getRegions()) {
      for (mlir::Block& block : region) block.clear();
    }
    return GenerateCode(*module, request_,
                        [&](mlir::DiagnosticSeverity severity, const llvm::Twine& text) {
                          op->getContext()->getDiagEngine().emit(op->getLoc(), severity) << text;
                        });
  }

 private:
  const internal::ChildRequest& request_;
};

}  // namespace

std::unique_ptr<Intervention> CreateEmitter(Child& child) {
  if (child.request().emit() < v1::EMIT_LLVM || child.request().has_task()) return nullptr;
  return std::make_unique<Emitter>(child.request());
}

}  // namespace mlird

// --emit=llvm, bc, asm and obj. The module goes from the pipeline straight to LLVM, so it is never
// printed and parsed again, and an error points into the user's own file. The driver, whose own
// output is /dev/null, is left an empty module to print.

#include "worker/driver/emit.h"

#include "lib/wire/fields.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "mlir/IR/Operation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "worker/driver/codegen.h"
#include "worker/driver/machine.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/probes/weights.h"
#include "worker/runtime/child.h"

namespace mlird {
namespace {

class Emitter : public Intervention {
 public:
  explicit Emitter(Child& child) : child_(child), request_(child.request()) {}

  llvm::LogicalResult AfterPipeline(mlir::Operation* op, llvm::LogicalResult result) override {
    if (result.failed()) return result;
    if (request_.no_output()) DropWeightsOfGlobals(op, /*or_missing=*/false);
    llvm::Module* module = TranslateToLlvm(op);
    if (module == nullptr) return llvm::failure();
    for (mlir::Region& region : op->getRegions()) {
      for (mlir::Block& block : region) block.clear();
    }
    auto machine = ChooseMachine(*module);
    if (!machine) return mlir::emitError(op->getLoc(), llvm::toString(machine.takeError()));
    for (Intervention* other : CurrentWatch().interventions) {
      other->ChangeLlvmModule(*module, machine->get());
    }
    llvm::raw_null_ostream nowhere;
    llvm::raw_pwrite_stream& out = llvm::outs();
    return GenerateCode(*module, machine->release(), request_.emit(),
                        request_.no_output() ? nowhere : out, op->getLoc());
  }

 private:
  // Null where nothing asks for one. The server is told, since the stock command has to spell it.
  llvm::Expected<std::unique_ptr<llvm::TargetMachine>> ChooseMachine(const llvm::Module& module) {
    if (request_.emit() < v1::EMIT_ASM && request_.optimization_level() == 0 &&
        (request_.target() + request_.cpu() + request_.features()).empty()) {
      return nullptr;
    }
    internal::ChildEvent event;
    internal::Machine& wanted = *event.mutable_machine();
    wanted.set_target(!request_.target().empty()
                          ? request_.target()
                          : ValidUtf8(llvm::Triple(module.getTargetTriple()).str()));
    wanted.set_cpu(request_.cpu());
    wanted.set_features(request_.features());
    auto machine = MakeMachine(wanted, request_.optimization_level());
    if (!machine) return machine;
    const std::string layout = (*machine)->createDataLayout().getStringRepresentation();
    if (!module.getDataLayoutStr().empty() && module.getDataLayoutStr() != layout) {
      wanted.set_data_layout(layout);
    }
    child_.Report(event);
    return machine;
  }

  Child& child_;
  const internal::ChildRequest& request_;
};

}  // namespace

llvm::Module* TranslateToLlvm(mlir::Operation* op) {
  AddTranslationsToLlvm(*op->getContext());
  return mlir::translateModuleToLLVMIR(op, *new llvm::LLVMContext).release();
}

std::unique_ptr<Intervention> CreateEmitter(Child& child) {
  if (child.request().emit() < v1::EMIT_LLVM || child.request().has_task()) return nullptr;
  return std::make_unique<Emitter>(child);
}

}  // namespace mlird

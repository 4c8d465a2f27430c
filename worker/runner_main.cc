// mlird-runner-worker. It is mlir-runner for the drop-in, and has the tasks of `mlird run`.

#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TargetSelect.h"
#include "mlir/ExecutionEngine/JitRunner.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "worker/driver/serve.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/runner/libraries.h"
#include "worker/runtime/child.h"
#include "worker/runtime/zygote.h"

namespace {

llvm::cl::opt<bool> links_nested(
    "link-nested-modules",
    llvm::cl::desc("Translate the one nested module too, and link it into the program"));

std::unique_ptr<llvm::Module> Translate(mlir::Operation* op, llvm::LLVMContext& context) {
  auto module = llvm::dyn_cast<mlir::ModuleOp>(op);
  if (!module) {
    op->emitError("op must be a 'builtin.module");
    return nullptr;
  }
  std::unique_ptr<llvm::Module> inner;
  if (links_nested) {
    const auto nested = module.getOps<mlir::ModuleOp>();
    if (!llvm::hasSingleElement(nested)) {
      module.emitError("The module must contain exactly one nested module");
      return nullptr;
    }
    mlir::ModuleOp only = *nested.begin();
    inner = mlir::translateModuleToLLVMIR(only, context);
    only.erase();
  }
  std::unique_ptr<llvm::Module> outer = mlir::translateModuleToLLVMIR(module, context);
  if (outer != nullptr && inner != nullptr) llvm::Linker::linkModules(*outer, std::move(inner));
  return outer;
}

}  // namespace

int main(int argc, char** argv) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::InitializeNativeTargetAsmParser();
  mlir::DialectRegistry registry;
  mlir::registerAllToLLVMIRTranslations(registry);
  const auto run = [&](int count, char** words) {
    return mlir::JitRunnerMain(count, words, registry, {.llvmModuleBuilder = Translate});
  };
  if (!mlird::IsStartedAsWorker()) return run(argc, argv);

  mlird::LoadRunnerLibraries();
  std::vector<char*>& words = mlird::AwaitCommand({.translates = true});
  mlird::Child& child = *mlird::CurrentWatch().child;
  if (!child.request().has_open()) mlird::FindSentRunnerLibraries();
  mlird::EndJob(child, run(static_cast<int>(words.size() - 1), words.data()));
}

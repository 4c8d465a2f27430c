#include "worker/driver/codegen.h"

#include "lib/job/back_end.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "worker/mlir_abi/versions.h"

namespace mlird {
namespace {

// LLVM's own handler would print the error and exit.
struct ForwardingHandler : llvm::DiagnosticHandler {
  explicit ForwardingHandler(mlir::Location place) : place(place) {}

  bool handleDiagnostics(const llvm::DiagnosticInfo& info) override {
    const bool is_error = info.getSeverity() == llvm::DS_Error;
    if (!is_error && info.getSeverity() != llvm::DS_Warning) return true;
    std::string text;
    llvm::raw_string_ostream stream(text);
    llvm::DiagnosticPrinterRawOStream printer(stream);
    info.print(printer);
    place.getContext()->getDiagEngine().emit(
        place, is_error ? mlir::DiagnosticSeverity::Error : mlir::DiagnosticSeverity::Warning)
        << llvm::StringRef(text).rtrim().str();
    return true;
  }

  mlir::Location place;
};

// So that LLVM IR keeps its machine when another tool compiles it. A function's own CPU stays.
void Retarget(llvm::Module& module, const llvm::TargetMachine& machine) {
  module.setModuleIdentifier("<stdin>");
  module.setTargetTriple(abi::TripleSince<21>(machine.getTargetTriple()));
  module.setDataLayout(machine.createDataLayout());
  for (llvm::Function& function : module) {
    if (!machine.getTargetCPU().empty() && !function.hasFnAttribute("target-cpu")) {
      function.addFnAttr("target-cpu", machine.getTargetCPU());
    }
    if (machine.getTargetFeatureString().empty()) continue;
    const llvm::StringRef own = function.getFnAttribute("target-features").getValueAsString();
    function.addFnAttr("target-features",
                       (own + (own.empty() ? "" : ",") + machine.getTargetFeatureString()).str());
  }
}

void RunPasses(llvm::Module& module, llvm::TargetMachine& machine, llvm::StringRef pipeline) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}

}  // namespace

void AddTranslationsToLlvm(mlir::MLIRContext& context) {
  mlir::DialectRegistry registry;
  mlir::registerAllToLLVMIRTranslations(registry);
  context.appendDialectRegistry(registry);
}

llvm::LogicalResult GenerateCode(llvm::Module& module, llvm::TargetMachine* machine, v1::Emit emit,
                                 llvm::raw_pwrite_stream& out, mlir::Location place) {
  module.getContext().setDiagnosticHandler(std::make_unique<ForwardingHandler>(place));
  module.removeDebugIntrinsicDeclarations();
  if (machine != nullptr) {
    Retarget(module, *machine);
    const std::string passes = LlvmPasses(emit, static_cast<uint32_t>(machine->getOptLevel()));
    if (!passes.empty()) RunPasses(module, *machine, passes);
  }

  if (emit == v1::EMIT_LLVM) {
    module.print(out, nullptr);
  } else if (emit == v1::EMIT_BC) {
    llvm::WriteBitcodeToFile(module, out);
  } else {
    const bool is_object = emit == v1::EMIT_OBJ;
    llvm::legacy::PassManager passes;
    passes.add(new llvm::TargetLibraryInfoWrapperPass(machine->getTargetTriple()));
    if (machine->addPassesToEmitFile(
            passes, out, nullptr,
            is_object ? llvm::CodeGenFileType::ObjectFile : llvm::CodeGenFileType::AssemblyFile)) {
      return mlir::emitError(place, "LLVM cannot write ")
             << (is_object ? "an object file" : "assembly") << " for "
             << machine->getTargetTriple().str();
    }
    passes.run(module);
  }
  return llvm::success(!module.getContext().getDiagHandlerPtr()->HasErrors);
}

}  // namespace mlird

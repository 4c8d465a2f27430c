#include "worker/driver/codegen.h"

#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"
#include "mlir/ExecutionEngine/OptUtils.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "mlird/internal/child.pb.h"

namespace mlird {
namespace {

using Report = llvm::function_ref<void(mlir::DiagnosticSeverity, const llvm::Twine&)>;

// LLVM's own handler would print the error and exit.
struct ForwardingHandler : llvm::DiagnosticHandler {
  explicit ForwardingHandler(Report report) : report(report) {}

  bool handleDiagnostics(const llvm::DiagnosticInfo& info) override {
    const bool is_error = info.getSeverity() == llvm::DS_Error;
    if (!is_error && info.getSeverity() != llvm::DS_Warning) return true;
    std::string text;
    llvm::raw_string_ostream stream(text);
    llvm::DiagnosticPrinterRawOStream printer(stream);
    info.print(printer);
    report(is_error ? mlir::DiagnosticSeverity::Error : mlir::DiagnosticSeverity::Warning,
           llvm::StringRef(text).rtrim());
    return true;
  }

  Report report;
};

// Also gives `module` the machine's triple and data layout.
std::unique_ptr<llvm::TargetMachine> ChooseMachine(llvm::Module& module,
                                                   const internal::ChildRequest& request,
                                                   Report report) {
  llvm::InitializeAllTargets();
  llvm::InitializeAllTargetMCs();
  llvm::InitializeAllAsmPrinters();
  llvm::InitializeAllAsmParsers();

  std::string name = request.target();
  if (name.empty()) name = module.getTargetTriple().str();
  if (name.empty()) name = llvm::sys::getDefaultTargetTriple();
  const llvm::Triple triple(llvm::Triple::normalize(name));
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (target == nullptr) {
    report(mlir::DiagnosticSeverity::Error, "unknown target '" + name +
                                                "'; give a triple such as x86_64-linux-gnu, " +
                                                "aarch64-linux-gnu or riscv64-linux-gnu");
    return nullptr;
  }
  llvm::TargetOptions options;
  options.UseInitArray = true;
  options.MCOptions.AsmVerbose = true;
  std::unique_ptr<llvm::TargetMachine> machine(target->createTargetMachine(
      triple, /*CPU=*/"", /*Features=*/"", options, llvm::Reloc::PIC_, std::nullopt,
      *llvm::CodeGenOpt::getLevel(static_cast<int>(request.optimization_level()))));
  module.setTargetTriple(triple);
  module.setDataLayout(machine->createDataLayout());
  return machine;
}

}  // namespace

void AddTranslationsToLlvm(mlir::MLIRContext& context) {
  mlir::DialectRegistry registry;
  mlir::registerAllToLLVMIRTranslations(registry);
  context.appendDialectRegistry(registry);
}

llvm::LogicalResult GenerateCode(llvm::Module& module, const internal::ChildRequest& request,
                                 Report report) {
  module.getContext().setDiagnosticHandler(std::make_unique<ForwardingHandler>(report));
  const auto fail = [&](const llvm::Twine& text) {
    report(mlir::DiagnosticSeverity::Error, text);
    return llvm::failure();
  };

  // Without a reason to choose a machine, LLVM IR stays just what mlir-translate prints.
  std::unique_ptr<llvm::TargetMachine> machine;
  const uint32_t level = request.optimization_level();
  if (request.emit() >= v1::EMIT_ASM || !request.target().empty() || level > 0) {
    machine = ChooseMachine(module, request, report);
    if (machine == nullptr) return llvm::failure();
  }
  if (level > 0) {
    if (llvm::Error error = mlir::makeOptimizingTransformer(level, 0, machine.get())(&module)) {
      return fail(llvm::toString(std::move(error)));
    }
  }

  llvm::raw_fd_ostream& out = llvm::outs();
  if (request.emit() == v1::EMIT_LLVM) {
    module.removeDebugIntrinsicDeclarations();
    module.print(out, nullptr);
  } else if (request.emit() == v1::EMIT_BC) {
    llvm::WriteBitcodeToFile(module, out);
  } else {
    const bool is_object = request.emit() == v1::EMIT_OBJ;
    llvm::legacy::PassManager passes;
    if (machine->addPassesToEmitFile(
            passes, out, nullptr,
            is_object ? llvm::CodeGenFileType::ObjectFile : llvm::CodeGenFileType::AssemblyFile)) {
      return fail("LLVM cannot write " + llvm::Twine(is_object ? "an object file" : "assembly") +
                  " for " + module.getTargetTriple().str());
    }
    passes.run(module);
  }
  return llvm::success(!module.getContext().getDiagHandlerPtr()->HasErrors);
}

}  // namespace mlird

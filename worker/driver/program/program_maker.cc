// Makes the object of a job into a program that the runner can call.

#include "lib/wire/fields.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/SubtargetFeature.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "worker/driver/program/entry.h"
#include "worker/driver/program/wrapper.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/mlir_abi/rewrite_observer.h"
#include "worker/probes/why/translatable.h"
#include "worker/runtime/child.h"

namespace mlird {
namespace {

// As the stock runner does.
void UseOwnCpu(llvm::Module& module) {
  llvm::SubtargetFeatures features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    features.AddFeature(feature.first(), feature.second);
  }
  const std::string list = features.getString();
  const llvm::StringRef cpu = llvm::sys::getHostCPUName();
  for (llvm::Function& function : module) {
    if (function.hasFnAttribute("target-cpu")) continue;
    function.addFnAttr("target-cpu", cpu);
    if (!function.hasFnAttribute("target-features")) function.addFnAttr("target-features", list);
  }
}

// Keeps conversions from folding, so that a wrong fold is not in a bisection's reference too.
class FoldStopper : public Intervention, public RewriteObserver {
 public:
  llvm::LogicalResult Fold(mlir::Operation* op,
                           llvm::function_ref<llvm::LogicalResult()> fold) override {
    // Constants and casts are the conversion's own means.
    const bool is_needed = op->hasTrait<mlir::OpTrait::ConstantLike>() ||
                           llvm::isa<mlir::UnrealizedConversionCastOp>(op);
    return is_converting_ && !is_needed ? llvm::failure() : fold();
  }

  llvm::LogicalResult Convert(const ConversionCall& /*call*/,
                              llvm::function_ref<llvm::LogicalResult()> run) override {
    const llvm::SaveAndRestore converting(is_converting_, true);
    return run();
  }

  void Walk(llvm::function_ref<void()> run) override { run(); }
  void NoteConversionReason(mlir::Location /*location*/, Reason /*reason*/) override {}

 private:
  static inline thread_local bool is_converting_ = false;
};

class ProgramMaker : public Intervention {
 public:
  ProgramMaker(Child& child, internal::ProgramOptions options)
      : child_(child), options_(std::move(options)) {
    if (!options_.converts_unfolded()) return;
    CurrentWatch().fold_keeper = &fold_stopper_;
    CurrentWatch().rewrite_observer = &fold_stopper_;
  }

  void PipelineStarting(mlir::PassManager& /*manager*/, mlir::Operation* op,
                        bool outermost) override {
    if (!outermost) return;
    absl::StatusOr<internal::Entry> entry =
        options_.has_entry() ? options_.entry() : FindEntry(op, options_.call());
    Require(entry.status());
    *facts_.mutable_entry() = *std::move(entry);
    child_.ReportExtension(facts_);
  }

  llvm::LogicalResult AfterPipeline(mlir::Operation* op, llvm::LogicalResult result) override {
    // With another form, the server wants to hear what the translation says.
    if (result.failed() || child_.request().emit() != v1::EMIT_OBJ) return result;
    const TranslationCheck check;
    const auto find_foreign = [&](mlir::Operation* inner) {
      return check.HasTranslation(inner) ? mlir::WalkResult::advance()
                                         : mlir::WalkResult::interrupt();
    };
    if (op->walk(find_foreign).wasInterrupted()) {
      facts_.set_is_not_lowered(true);
      End();
    }
    if (!options_.line_tables()) return result;
    mlir::PassManager manager(op->getName());
    if (mlir::parsePassPipeline("ensure-debug-info-scope-on-llvm-func", manager).failed()) {
      return llvm::failure();
    }
    return manager.run(op);
  }

  void ChangeLlvmModule(llvm::Module& module, llvm::TargetMachine* machine) override {
    if (child_.request().emit() != v1::EMIT_OBJ) return;
    machine->Options.EmulatedTLS = true;  // A JIT has no other kind.
    module.setDataLayout(machine->createDataLayout());
    Require(AddInterface(module, *facts_.mutable_entry()));
    if (options_.checks_memory()) AddMemoryChecks(module);
    const bool is_own = machine->getTargetTriple().getArch() ==
                        llvm::Triple(llvm::sys::getProcessTriple()).getArch();
    if (is_own && child_.request().cpu().empty()) UseOwnCpu(module);
    child_.ReportExtension(facts_);
  }

 private:
  void Require(const absl::Status& status) {
    if (status.ok()) return;
    facts_.set_wrong_usage(ValidUtf8(std::string(status.message())));
    End();
  }

  [[noreturn]] void End() {
    child_.ReportExtension(facts_);
    child_.Finish(0);
  }

  Child& child_;
  const internal::ProgramOptions options_;
  internal::ProgramFacts facts_;
  FoldStopper fold_stopper_;
};

}  // namespace

std::unique_ptr<Intervention> CreateProgramMaker(Child& child) {
  return CreateIfAskedFor<ProgramMaker, internal::ProgramOptions>(child);
}

}  // namespace mlird

// One trial of the search for a lowering: runs passes step by step, and says what each leaves. Each
// report goes out at once, so the server knows the step at which a child has died.

#include <map>
#include <set>

#include "lib/base/units.h"
#include "lib/job/census.h"
#include "lib/wire/fields.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "worker/check/plan.h"
#include "worker/driver/emit.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/probes/trace/op_summary.h"
#include "worker/probes/weights.h"
#include "worker/probes/why/translatable.h"
#include "worker/runtime/child.h"

namespace mlird {
namespace {

using internal::TrialFailure;

constexpr size_t kMaxModuleBytes = 64 * kMiB;
// A pass may read a small one, such as a shape.
constexpr size_t kMaxKeptResourceBytes = 4 * kKiB;
constexpr size_t kMaxMessageBytes = 500;

class CensusTaker {
 public:
  Census Take(mlir::Operation* root) {
    Census census;
    llvm::DenseMap<mlir::OperationName, Tally> tallies;
    root->walk([&](mlir::Operation* op) {
      Tally& tally = tallies[op->getName()];
      if (tally.count++ == 0) tally.example = op;
      tally.types.insert(op->operand_type_begin(), op->operand_type_end());
      tally.types.insert(op->result_type_begin(), op->result_type_end());
      if (op->getNumRegions() == 0) return;
      if (auto function = llvm::dyn_cast<mlir::FunctionOpInterface>(op)) {
        tally.types.insert(function.getFunctionType());
        if (function.isPublic() && !function.isExternal()) {
          census.set_public_functions(census.public_functions() + 1);
        }
      }
    });
    std::map<llvm::StringRef, const Tally*> by_name;
    for (const auto& [name, tally] : tallies) by_name[name.getStringRef()] = &tally;
    for (const auto& [name, tally] : by_name) Describe(*tally, *census.add_kinds());
    return census;
  }

 private:
  struct Tally {
    uint64_t count = 0;
    mlir::Operation* example = nullptr;
    llvm::SmallDenseSet<mlir::Type, 4> types;
  };

  void Describe(const Tally& tally, Census::Kind& kind) const {
    mlir::Operation* const op = tally.example;
    kind.set_name(ValidUtf8(op->getName().getStringRef()));
    kind.set_count(tally.count);
    kind.set_is_foreign(!check_.HasTranslation(op));
    kind.set_has_effects(op->getNumRegions() == 0 && !op->hasTrait<mlir::OpTrait::IsTerminator>() &&
                         !mlir::wouldOpBeTriviallyDead(op));

    std::set<llvm::StringRef> parts;
    mlir::AttrTypeWalker walker;
    walker.addWalk([&](mlir::Type type) { parts.insert(type.getAbstractType().getName()); });
    walker.addWalk(
        [&](mlir::Attribute part) { parts.insert(part.getAbstractAttribute().getName()); });
    for (const mlir::Type type : tally.types) walker.walk(type);
    for (llvm::StringRef part : parts) {
      part.consume_front("builtin.");
      kind.add_types(ValidUtf8(part));
    }
  }

  const TranslationCheck check_;
};

// Keeps the first error, and finds which op of `census` it is about.
class FirstError : public mlir::ScopedDiagnosticHandler {
 public:
  FirstError(mlir::MLIRContext* context, const Census& census) : ScopedDiagnosticHandler(context) {
    setHandler([this, &census](mlir::Diagnostic& diagnostic) {
      if (diagnostic.getSeverity() != mlir::DiagnosticSeverity::Error || failure_) return;
      std::string text = diagnostic.str();
      failure_.emplace().set_message(ValidUtf8(text.substr(0, kMaxMessageBytes)));
      for (const mlir::Diagnostic& note : diagnostic.getNotes()) text += note.str();
      size_t first = std::string::npos;
      for (const Census::Kind& kind : census.kinds()) {
        const size_t place =
            std::min(text.find("'" + kind.name() + "'"), text.find('"' + kind.name() + "\"("));
        if (place >= first) continue;
        first = place;
        failure_->set_op(kind.name());
      }
    });
  }

  TrialFailure failure() const { return failure_.value_or(TrialFailure()); }

 private:
  std::optional<TrialFailure> failure_;
};

class TrialProbe : public Probe {
 public:
  TrialProbe(Child& child, internal::Trial trial) : child_(child), trial_(std::move(trial)) {}

  void PipelineFinished(mlir::PassManager& /*manager*/, mlir::Operation* op, bool outermost,
                        llvm::LogicalResult result) override {
    if (!outermost || result.failed()) return;
    root_ = op;
    if (Start() && RunSteps() && !HasForeignOps(census_)) Translate();
    child_.Finish(0);  // Nobody wants the module printed.
  }

 private:
  bool Start() {
    for (const std::string& passes : trial_.replay()) {
      if (Run(passes, /*verifies=*/false).has_failure()) return false;
    }
    internal::TrialStart start;
    *start.mutable_census() = census_ = census_taker_.Take(root_);
    llvm::raw_string_ostream stream(*start.mutable_module());
    if (trial_.keep_module()) {
      const WeightsAside aside(*root_->getContext(), [](const mlir::AsmResourceBlob& data) {
        return data.getData().size() > kMaxKeptResourceBytes;
      });
      if (mlir::writeBytecodeToFile(root_, stream).failed() ||
          start.module().size() > kMaxModuleBytes) {
        start.clear_module();
      }
    }
    child_.ReportExtension(start);
    return true;
  }

  bool RunSteps() {
    if (trial_.steps().empty()) return true;
    uint64_t fingerprint = Fingerprint();
    bool has_changed = false;
    for (const internal::TrialStep& step : trial_.steps()) {
      const bool may_run = std::exchange(has_changed, false) || !step.follows();
      if (!may_run || !Applies(step, census_)) continue;
      internal::StepOutcome outcome = Run(step.passes(), /*verifies=*/true);
      if (!outcome.has_failure() && !outcome.spelled().empty()) {
        const uint64_t before = std::exchange(fingerprint, Fingerprint());
        has_changed = fingerprint != before;
      }
      if (has_changed) *outcome.mutable_census() = census_ = census_taker_.Take(root_);
      child_.ReportExtension(outcome);
      if (outcome.has_failure()) return false;
    }
    return true;
  }

  internal::StepOutcome Run(const std::string& passes, bool verifies) {
    internal::StepOutcome outcome;
    outcome.set_passes(passes);
    check::Problems problems;
    const check::Step plan = check::MakePlan(passes, /*implicit_module=*/true, problems);
    if (problems.has_errors()) return outcome;
    for (const check::Step& step : plan.children) {
      if (!outcome.spelled().empty()) *outcome.mutable_spelled() += ',';
      *outcome.mutable_spelled() += ValidUtf8(step.Print());
    }

    const FirstError error(root_->getContext(), census_);
    mlir::PassManager manager(root_->getName());
    manager.enableVerifier(verifies);
    if (mlir::parsePassPipeline(outcome.spelled(), manager, llvm::nulls()).failed() ||
        manager.run(root_).failed()) {
      *outcome.mutable_failure() = error.failure();
    }
    return outcome;
  }

  void Translate() {
    const FirstError error(root_->getContext(), census_);
    internal::Translation translation;
    // Steps may have run on a kept module, which lacks its weights.
    DropWeightsOfGlobals(root_, /*or_missing=*/trial_.is_on_kept_module());
    const auto translate = TranslateToLlvm;
    if (translate == nullptr || translate(root_) == nullptr) {
      *translation.mutable_failure() = error.failure();
    }
    child_.ReportExtension(translation);
  }

  uint64_t Fingerprint() const { return Summarize(root_, /*with_locations=*/false).fingerprint; }

  Child& child_;
  const internal::Trial trial_;
  CensusTaker census_taker_;
  mlir::Operation* root_ = nullptr;
  Census census_;
};

}  // namespace

std::unique_ptr<Probe> CreateTrialProbe(Child& child) {
  return CreateIfAskedFor<TrialProbe, internal::Trial>(child);
}

}  // namespace mlird

// Lets a pipeline do only a part of its work, so that a bisection can find the part that is wrong:
// its first rewrites, or its changes to the first functions.

#include "lib/wire/fields.h"
#include "llvm/Support/SaveAndRestore.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlird/internal/run.pb.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/probes/diagnostics.h"
#include "worker/probes/round_trip.h"
#include "worker/probes/trace/op_summary.h"
#include "worker/runtime/child.h"

namespace mlird {
namespace {

using llvm::LogicalResult;
using mlir::FunctionOpInterface;
using mlir::Operation;

uint64_t Fingerprint(Operation* op) { return Summarize(op, /*with_locations=*/false).fingerprint; }

// Not thread-safe: it keeps the job to one thread, so that the rewrites have an order.
class PassCutter : public Intervention {
 public:
  PassCutter(Child& child, internal::PassCut cut) : child_(child), cut_(std::move(cut)) {
    CurrentWatch().is_without_threads = true;
    CurrentWatch().fold_keeper = this;
  }

  void PipelineStarting(mlir::PassManager& /*manager*/, Operation* op, bool outermost) override {
    if (outermost) original_ = op->clone();
  }

  bool WatchesPatterns() const override { return true; }

  LogicalResult MatchAndRewrite(
      const PatternCall& call,
      llvm::function_ref<LogicalResult(const PatternCall&)> next) override {
    llvm::StringRef name;
    const auto can_apply = [&](const mlir::Pattern& pattern) {
      name = pattern.getDebugName().empty() ? "(unnamed)" : pattern.getDebugName();
      return !call.can_apply || call.can_apply(pattern);
    };
    return Rewrite(call.op, name, [&] {
      return next(
          {call.applicator, call.op, call.rewriter, can_apply, call.on_failure, call.on_success});
    });
  }

  LogicalResult Fold(Operation* op, llvm::function_ref<LogicalResult()> fold) override {
    // A constant is folded in order to be read.
    return op->hasTrait<mlir::OpTrait::ConstantLike>() ? fold() : Rewrite(op, "(fold)", fold);
  }

  LogicalResult AfterPipeline(Operation* op, LogicalResult result) override {
    if (result.failed()) return result;
    if (op->hasTrait<mlir::OpTrait::SymbolTable>()) PutBackFunctions(op);
    op->walk([&](FunctionOpInterface function) {
      if (function.getName() != cut_.show()) return;
      report_.set_shown(ValidUtf8(Print(function, mlir::OpPrintingFlags().useLocalScope())) + "\n");
    });
    child_.ReportExtension(report_);
    return mlir::verify(op);
  }

 private:
  // What happens within a rewrite is a part of it. `name` is read afterwards.
  LogicalResult Rewrite(Operation* op, const llvm::StringRef& name,
                        llvm::function_ref<LogicalResult()> apply) {
    if (is_rewriting_ || original_ == nullptr) return apply();
    if (cut_.has_rewrites() && report_.rewrites() >= cut_.rewrites()) return llvm::failure();
    // The op may be gone by then.
    const mlir::OperationName op_name = op->getName();
    const mlir::Location location = op->getLoc();
    auto function = llvm::dyn_cast<FunctionOpInterface>(op);
    if (!function) function = op->getParentOfType<FunctionOpInterface>();
    const llvm::StringRef symbol = function ? function.getName() : "";

    const llvm::SaveAndRestore rewriting(is_rewriting_, true);
    if (apply().failed()) return llvm::failure();
    report_.set_rewrites(report_.rewrites() + 1);
    v1::GuiltyPass& rewrite = *report_.mutable_rewrite();
    rewrite.Clear();
    rewrite.set_pattern(ValidUtf8(name));
    rewrite.set_op_name(ValidUtf8(op_name.getStringRef()));
    rewrite.set_symbol(ValidUtf8(symbol));
    if (const auto place = FileLocation(location)) *rewrite.mutable_location() = *place;
    return llvm::success();
  }

  void PutBackFunctions(Operation* root) {
    const mlir::SymbolTable symbols(root);
    mlir::Block& body = root->getRegion(0).front();
    for (Operation& old : original_->getRegion(0).getOps()) {
      const auto name = old.getAttrOfType<mlir::StringAttr>("sym_name");
      if (!name) continue;
      Operation* now = symbols.lookup(name);
      // A function that is put back may need it.
      if (now == nullptr && cut_.has_functions()) body.push_front(old.clone());
      if (now == nullptr || !llvm::isa<FunctionOpInterface>(old) ||
          Fingerprint(now) == Fingerprint(&old)) {
        continue;
      }
      report_.add_changed_functions(ValidUtf8(name.getValue()));
      if (cut_.has_functions() &&
          std::cmp_greater(report_.changed_functions_size(), cut_.functions())) {
        body.getOperations().insert(now->getIterator(), old.clone());
        now->erase();
      }
    }
  }

  Child& child_;
  const internal::PassCut cut_;
  internal::CutReport report_;
  // Leaked, as it would outlive its context.
  Operation* original_ = nullptr;
  bool is_rewriting_ = false;
};

}  // namespace

std::unique_ptr<Intervention> CreatePassCutter(Child& child) {
  return CreateIfAskedFor<PassCutter, internal::PassCut>(child);
}

}  // namespace mlird

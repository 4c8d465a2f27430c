// The seams in MLIR's pattern drivers. In a job that does not ask why, most cost one test.

#include "mlir/Rewrite/PatternApplicator.h"
#include "worker/mlir_abi/hooks.h"
#include "worker/mlir_abi/rewrite_observer.h"
#include "worker/mlir_abi/seam.h"

#if LLVM_VERSION_MAJOR >= 20
#include "mlir/Transforms/WalkPatternRewriteDriver.h"
#endif

namespace mlird::abi {
namespace {

using llvm::LogicalResult;
using mlir::Operation;
using Config = mlir::ConversionConfig;
using Patterns = const mlir::FrozenRewritePatternSet&;
using Roots = llvm::ArrayRef<Operation*>;

LogicalResult Converting(const ConversionCall& call, llvm::function_ref<LogicalResult()> run) {
  RewriteObserver* const observer = CurrentWatch().rewrite_observer;
  return observer == nullptr ? run() : observer->Convert(call, run);
}

}  // namespace

MLIRD_MLIR_SEAM(
    LogicalResult, Match,
    (mlir::PatternApplicator& applicator, Operation* op, mlir::PatternRewriter& rewriter,
     decltype(PatternCall::can_apply) can_apply, decltype(PatternCall::on_failure) on_failure,
     decltype(PatternCall::on_success) on_success),
    "_ZN4mlir17PatternApplicator15matchAndRewriteEPNS_9OperationERNS_"
    "15PatternRewriterEN4llvm12function_refIFbRKNS_7PatternEEEENS6_IFvS9_EEENS6_IFNS5_"
    "13LogicalResultES9_EEE") {
  const auto through = [](const auto& self, llvm::ArrayRef<Probe*> watchers,
                          const PatternCall& call) -> LogicalResult {
    if (watchers.empty()) {
      return RealMatch(call.applicator, call.op, call.rewriter, call.can_apply, call.on_failure,
                       call.on_success);
    }
    return watchers.front()->MatchAndRewrite(
        call, [&](const PatternCall& next) { return self(self, watchers.drop_front(), next); });
  };
  return through(through, CurrentWatch().pattern_watchers,
                 {applicator, op, rewriter, can_apply, on_failure, on_success});
}
MLIRD_CHECK_SEAM(Match, &mlir::PatternApplicator::matchAndRewrite);

using Folded = llvm::SmallVectorImpl<mlir::OpFoldResult>;
MLIRD_MLIR_SEAM(LogicalResult, Fold, (Operation& op, Folded& results),
                "_ZN4mlir9Operation4foldERN4llvm15SmallVectorImplINS_12OpFoldResultEEE") {
  const auto fold = [&] { return RealFold(op, results); };
  Intervention* const keeper = CurrentWatch().fold_keeper;
  return keeper == nullptr ? fold() : keeper->Fold(&op, fold);
}
MLIRD_CHECK_SEAM(Fold, &Operation::fold);

// Each conversion has a form for one op and a form for several. Both end in the real form for
// several, so that no conversion is entered twice.
#define MLIRD_CONVERSION_SEAMS(Name, Target, driver, several, one)                            \
  MLIRD_MLIR_SEAM(LogicalResult, Name,                                                        \
                  (Roots roots, Target target, Patterns patterns, Config config), several) {  \
    return Converting({driver, roots, target, patterns, config},                              \
                      [&] { return Real##Name(roots, target, patterns, config); });           \
  }                                                                                           \
  MLIRD_MLIR_SEAM(LogicalResult, Name##OfOne,                                                 \
                  (Operation * root, Target target, Patterns patterns, Config config), one) { \
    NoteReached(#Name "OfOne");                                                               \
    return Wrap##Name(root, target, patterns, config);                                        \
  }                                                                                           \
  MLIRD_CHECK_SEAM(Name, &mlir::apply##Name##Conversion);                                     \
  MLIRD_CHECK_SEAM(Name##OfOne, &mlir::apply##Name##Conversion)

MLIRD_CONVERSION_SEAMS(Partial, const mlir::ConversionTarget&,
                       v1::REWRITE_DRIVER_PARTIAL_CONVERSION,
                       "_ZN4mlir22applyPartialConversionEN4llvm8ArrayRefIPNS_9OperationEEERKNS_"
                       "16ConversionTargetERKNS_23FrozenRewritePatternSetENS_16ConversionConfigE",
                       "_ZN4mlir22applyPartialConversionEPNS_9OperationERKNS_"
                       "16ConversionTargetERKNS_23FrozenRewritePatternSetENS_16ConversionConfigE");
MLIRD_CONVERSION_SEAMS(Full, const mlir::ConversionTarget&, v1::REWRITE_DRIVER_FULL_CONVERSION,
                       "_ZN4mlir19applyFullConversionEN4llvm8ArrayRefIPNS_9OperationEEERKNS_"
                       "16ConversionTargetERKNS_23FrozenRewritePatternSetENS_16ConversionConfigE",
                       "_ZN4mlir19applyFullConversionEPNS_9OperationERKNS_16ConversionTargetERKNS_"
                       "23FrozenRewritePatternSetENS_16ConversionConfigE");
MLIRD_CONVERSION_SEAMS(Analysis, mlir::ConversionTarget&, v1::REWRITE_DRIVER_UNSPECIFIED,
                       "_ZN4mlir23applyAnalysisConversionEN4llvm8ArrayRefIPNS_9OperationEEERNS_"
                       "16ConversionTargetERKNS_23FrozenRewritePatternSetENS_16ConversionConfigE",
                       "_ZN4mlir23applyAnalysisConversionEPNS_9OperationERNS_"
                       "16ConversionTargetERKNS_23FrozenRewritePatternSetENS_16ConversionConfigE");

#if LLVM_VERSION_MAJOR >= 20
MLIRD_MLIR_SEAM(void, Walk,
                (Operation* root, Patterns patterns, mlir::RewriterBase::Listener* listener),
                "_ZN4mlir20walkAndApplyPatternsEPNS_9OperationERKNS_23FrozenRewritePatternSetEPNS_"
                "12RewriterBase8ListenerE") {
  const auto run = [&] { RealWalk(root, patterns, listener); };
  RewriteObserver* const observer = CurrentWatch().rewrite_observer;
  return observer == nullptr ? run() : observer->Walk(run);
}
MLIRD_CHECK_SEAM(Walk, &mlir::walkAndApplyPatterns);
#endif

// The conversion's own listener, which in a release build drops the reason. It is reached through
// its vtable, where lld puts the seam too.
MLIRD_MLIR_SEAM(
    void, Decline,
    (mlir::RewriterBase::Listener& self, mlir::Location location, RewriteObserver::Reason reason),
    "_ZN4mlir6detail29ConversionPatternRewriterImpl18notifyMatchFailureENS_"
    "8LocationEN4llvm12function_refIFvRNS_10DiagnosticEEEE") {
  if (RewriteObserver* observer = CurrentWatch().rewrite_observer) {
    observer->NoteConversionReason(location, reason);
  }
  RealDecline(self, location, reason);
}
MLIRD_CHECK_SEAM(Decline, &mlir::RewriterBase::Listener::notifyMatchFailure);
MLIRD_MAY_DETOUR(Decline, Decline);

}  // namespace mlird::abi

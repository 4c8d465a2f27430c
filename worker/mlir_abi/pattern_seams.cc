// Tells the match log which of MLIR's pattern drivers is at work. In a job that does not ask why,
// each seam costs one test.

#include "lib/base/seam.h"
#include "mlir/Transforms/DialectConversion.h"
#include "worker/probes/why/match_log.h"

namespace mlird {
namespace {

using llvm::LogicalResult;
using Config = mlir::ConversionConfig;
using Patterns = const mlir::FrozenRewritePatternSet&;
using Roots = llvm::ArrayRef<mlir::Operation*>;
using Target = const mlir::ConversionTarget&;

LogicalResult Watched(v1::RewriteDriver driver,
                      LogicalResult (*convert)(Roots, Target, Patterns, Config), Roots roots,
                      Target target, Patterns patterns, const Config& config) {
  const auto run = [&] { return convert(roots, target, patterns, config); };
  MatchLog* const log = MatchLog::Active();
  return log == nullptr ? run() : log->Convert({driver, roots, target, patterns, config}, run);
}

}  // namespace

// Each conversion has a form for one op and a form for several. Both end in the real form for
// several, so that no conversion is entered twice.

LogicalResult RealPartial(Roots, Target, Patterns, Config) MLIRD_REAL(
    "_ZN4mlir22applyPartialConversionEN4llvm8ArrayRefIPNS_9OperationEEERKNS_"
    "16ConversionTargetERKNS_23FrozenRewritePatternSetENS_16ConversionConfigE");
LogicalResult WrapPartial(Roots, Target, Patterns, Config) MLIRD_WRAP(
    "_ZN4mlir22applyPartialConversionEN4llvm8ArrayRefIPNS_9OperationEEERKNS_"
    "16ConversionTargetERKNS_23FrozenRewritePatternSetENS_16ConversionConfigE");
LogicalResult WrapPartialOfOne(mlir::Operation*, Target, Patterns, Config) MLIRD_WRAP(
    "_ZN4mlir22applyPartialConversionEPNS_9OperationERKNS_16ConversionTargetERKNS_"
    "23FrozenRewritePatternSetENS_16ConversionConfigE");
LogicalResult WrapPartial(Roots roots, Target target, Patterns patterns, Config config) {
  return Watched(v1::REWRITE_DRIVER_PARTIAL_CONVERSION, RealPartial, roots, target, patterns,
                 config);
}
LogicalResult WrapPartialOfOne(mlir::Operation* root, Target target, Patterns patterns,
                               Config config) {
  return WrapPartial(root, target, patterns, config);
}

LogicalResult RealFull(Roots, Target, Patterns, Config) MLIRD_REAL(
    "_ZN4mlir19applyFullConversionEN4llvm8ArrayRefIPNS_9OperationEEERKNS_16ConversionTargetERKNS_"
    "23FrozenRewritePatternSetENS_16ConversionConfigE");
LogicalResult WrapFull(Roots, Target, Patterns, Config) MLIRD_WRAP(
    "_ZN4mlir19applyFullConversionEN4llvm8ArrayRefIPNS_9OperationEEERKNS_16ConversionTargetERKNS_"
    "23FrozenRewritePatternSetENS_16ConversionConfigE");
LogicalResult WrapFullOfOne(mlir::Operation*, Target, Patterns, Config) MLIRD_WRAP(
    "_ZN4mlir19applyFullConversionEPNS_9OperationERKNS_16ConversionTargetERKNS_"
    "23FrozenRewritePatternSetENS_16ConversionConfigE");
LogicalResult WrapFull(Roots roots, Target target, Patterns patterns, Config config) {
  return Watched(v1::REWRITE_DRIVER_FULL_CONVERSION, RealFull, roots, target, patterns, config);
}
LogicalResult WrapFullOfOne(mlir::Operation* root, Target target, Patterns patterns,
                            Config config) {
  return WrapFull(root, target, patterns, config);
}

LogicalResult RealAnalysis(Roots, Target, Patterns, Config) MLIRD_REAL(
    "_ZN4mlir23applyAnalysisConversionEN4llvm8ArrayRefIPNS_9OperationEEERNS_"
    "16ConversionTargetERKNS_23FrozenRewritePatternSetENS_16ConversionConfigE");
LogicalResult WrapAnalysis(Roots, Target, Patterns, Config) MLIRD_WRAP(
    "_ZN4mlir23applyAnalysisConversionEN4llvm8ArrayRefIPNS_9OperationEEERNS_"
    "16ConversionTargetERKNS_23FrozenRewritePatternSetENS_16ConversionConfigE");
LogicalResult WrapAnalysisOfOne(mlir::Operation*, Target, Patterns, Config) MLIRD_WRAP(
    "_ZN4mlir23applyAnalysisConversionEPNS_9OperationERNS_16ConversionTargetERKNS_"
    "23FrozenRewritePatternSetENS_16ConversionConfigE");
LogicalResult WrapAnalysis(Roots roots, Target target, Patterns patterns, Config config) {
  return Watched(v1::REWRITE_DRIVER_UNSPECIFIED, RealAnalysis, roots, target, patterns, config);
}
LogicalResult WrapAnalysisOfOne(mlir::Operation* root, Target target, Patterns patterns,
                                Config config) {
  return WrapAnalysis(root, target, patterns, config);
}

void RealWalk(mlir::Operation*, Patterns, mlir::RewriterBase::Listener*) MLIRD_REAL(
    "_ZN4mlir20walkAndApplyPatternsEPNS_9OperationERKNS_23FrozenRewritePatternSetEPNS_"
    "12RewriterBase8ListenerE");
void WrapWalk(mlir::Operation*, Patterns, mlir::RewriterBase::Listener*) MLIRD_WRAP(
    "_ZN4mlir20walkAndApplyPatternsEPNS_9OperationERKNS_23FrozenRewritePatternSetEPNS_"
    "12RewriterBase8ListenerE");
void WrapWalk(mlir::Operation* root, Patterns patterns, mlir::RewriterBase::Listener* listener) {
  if (MatchLog::Active() == nullptr) return RealWalk(root, patterns, listener);
  MatchLog::Walk([&] { RealWalk(root, patterns, listener); });
}

// The conversion's own listener, which in a release build drops the reason. It is reached through
// its vtable, where lld puts the seam too.
void RealDecline(void*, mlir::Location, MatchLog::Reason) MLIRD_REAL(
    "_ZN4mlir6detail29ConversionPatternRewriterImpl18notifyMatchFailureENS_"
    "8LocationEN4llvm12function_refIFvRNS_10DiagnosticEEEE");
void WrapDecline(void*, mlir::Location, MatchLog::Reason) MLIRD_WRAP(
    "_ZN4mlir6detail29ConversionPatternRewriterImpl18notifyMatchFailureENS_"
    "8LocationEN4llvm12function_refIFvRNS_10DiagnosticEEEE");
void WrapDecline(void* self, mlir::Location location, MatchLog::Reason reason) {
  if (MatchLog::Active() != nullptr) MatchLog::NoteConversionReason(location, reason);
  RealDecline(self, location, reason);
}

}  // namespace mlird

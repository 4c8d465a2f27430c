// The hooks in MLIR's pattern drivers. Runs in a child.

#ifndef MLIRD_WORKER_MLIR_ABI_REWRITE_OBSERVER_H_
#define MLIRD_WORKER_MLIR_ABI_REWRITE_OBSERVER_H_

#include "mlir/Transforms/DialectConversion.h"
#include "mlird/v1/why_service.pb.h"

namespace mlird {

// One run of the dialect conversion driver. An analysis, which changes nothing, has
// REWRITE_DRIVER_UNSPECIFIED.
struct ConversionCall {
  v1::RewriteDriver driver;
  llvm::ArrayRef<mlir::Operation*> roots;
  const mlir::ConversionTarget& target;
  const mlir::FrozenRewritePatternSet& patterns;
  const mlir::ConversionConfig& config;
};

// Called on any of MLIR's threads, and on several at once.
class RewriteObserver {
 public:
  using Reason = llvm::function_ref<void(mlir::Diagnostic&)>;

  virtual ~RewriteObserver() = default;

  // Each calls `run` once.
  virtual llvm::LogicalResult Convert(const ConversionCall& call,
                                      llvm::function_ref<llvm::LogicalResult()> run) = 0;
  virtual void Walk(llvm::function_ref<void()> run) = 0;

  // From the conversion driver, for the pattern that this thread is in.
  virtual void NoteConversionReason(mlir::Location location, Reason reason) = 0;
};

}  // namespace mlird

#endif  // MLIRD_WORKER_MLIR_ABI_REWRITE_OBSERVER_H_

// declining{driver=D}: runs patterns on unregistered "demo." ops that fail in every way there is.

#include "mlir/Pass/Pass.h"
#include "mlir/Transforms/DialectConversion.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlird::testing {
namespace {

using llvm::LogicalResult;

class Decline : public mlir::RewritePattern {
 public:
  Decline(mlir::MLIRContext* context, llvm::StringRef root, unsigned benefit, const char* reason,
          llvm::ArrayRef<llvm::StringRef> products = {})
      : RewritePattern(root, benefit, context, products), reason_(reason) {}

  LogicalResult matchAndRewrite(mlir::Operation* op,
                                mlir::PatternRewriter& rewriter) const override {
    return reason_ == nullptr ? llvm::failure() : rewriter.notifyMatchFailure(op, reason_);
  }

 private:
  const char* const reason_;
};

// Replaces an op by one of another name, with converted types.
class Rename : public mlir::ConversionPattern {
 public:
  Rename(const mlir::TypeConverter& types, mlir::MLIRContext* context, llvm::StringRef from,
         llvm::StringRef to)
      : ConversionPattern(types, from, 1, context), to_(to) {}

  LogicalResult matchAndRewrite(mlir::Operation* op, llvm::ArrayRef<mlir::Value> operands,
                                mlir::ConversionPatternRewriter& rewriter) const override {
    mlir::OperationState state(op->getLoc(), to_, operands, {});
    if (typeConverter->convertTypes(op->getResultTypes(), state.types).failed()) {
      return llvm::failure();
    }
    rewriter.replaceOp(op, rewriter.create(state));
    return llvm::success();
  }

 private:
  const llvm::StringRef to_;
};

class DecliningPass : public mlir::PassWrapper<DecliningPass, mlir::OperationPass<>> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(DecliningPass)

  DecliningPass() = default;
  DecliningPass(const DecliningPass& other) : PassWrapper(other) {}

  llvm::StringRef getArgument() const override { return "declining"; }
  llvm::StringRef getDescription() const override { return "Has patterns that fail on purpose"; }

  void runOnOperation() override {
    mlir::MLIRContext* context = &getContext();
    mlir::RewritePatternSet patterns(context);
    patterns.add<Decline>(context, "demo.stubborn", 7, "it is \xFF\x1B[2J not the day");
    patterns.add(std::make_unique<Decline>(context, "demo.stubborn", 2, nullptr));
    const std::string& driver = driver_;
    if (driver == "walk") return mlir::walkAndApplyPatterns(getOperation(), std::move(patterns));
    const LogicalResult result =
        driver == "greedy" ? mlir::applyPatternsGreedily(getOperation(), std::move(patterns))
                           : Convert(std::move(patterns), driver == "full");
    if (result.failed()) signalPassFailure();
  }

 private:
  LogicalResult Convert(mlir::RewritePatternSet patterns, bool full) {
    mlir::MLIRContext* context = &getContext();
    // i8 becomes i32, with no way back, and f16 does not convert.
    mlir::TypeConverter types;
    types.addConversion([](mlir::Type type) -> mlir::Type {
      if (type.isF16()) return nullptr;
      return type.isInteger(8) ? mlir::IntegerType::get(type.getContext(), 32) : type;
    });
    patterns.add<Rename>(types, context, "demo.easy", "done.easy");
    patterns.add<Rename>(types, context, "demo.outer", "demo.inner");
    patterns.add<Rename>(types, context, "demo.inner", "demo.stubborn");
    patterns.add<Decline>(context, "demo.hopeless", 1, nullptr,
                          llvm::ArrayRef<llvm::StringRef>("demo.unknown"));
    mlir::ConversionTarget target(*context);
    target.markUnknownOpDynamicallyLegal(
        [](mlir::Operation* op) { return op->getName().getDialectNamespace() != "demo"; });
    target.addIllegalOp(mlir::OperationName("demo.unknown", context));
    return full ? mlir::applyFullConversion(getOperation(), target, std::move(patterns))
                : mlir::applyPartialConversion(getOperation(), target, std::move(patterns));
  }

  Option<std::string> driver_{*this, "driver", llvm::cl::desc("partial, full, greedy or walk")};
};

const mlir::PassRegistration<DecliningPass> kRegistration;

}  // namespace
}  // namespace mlird::testing

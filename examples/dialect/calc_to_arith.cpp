// --convert-calc-to-arith, which has a bug on purpose: see LowerPow.

#include "calc.h"
#include "calc_ops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Transforms/DialectConversion.h"

namespace calc {
namespace {

namespace arith = mlir::arith;

// MLIR 22 spells this Op::create(builder, ...), and 19 builder.create<Op>(...).
template <typename Op, typename... Arguments>
mlir::Value Create(mlir::OpBuilder& builder, mlir::Location location, Arguments... arguments) {
  mlir::OperationState state(location, Op::getOperationName());
  Op::build(builder, state, arguments...);
  return builder.create(state)->getResult(0);
}

struct LowerSquare : mlir::OpConversionPattern<SquareOp> {
  using OpConversionPattern::OpConversionPattern;

  llvm::LogicalResult matchAndRewrite(SquareOp op, OpAdaptor operands,
                                      mlir::ConversionPatternRewriter& rewriter) const override {
    rewriter.replaceOpWithNewOp<arith::MulIOp>(op, operands.getBase(), operands.getBase());
    return llvm::success();
  }
};

// Squares and multiplies, along the bits of a constant exponent.
struct LowerPow : mlir::OpConversionPattern<PowOp> {
  using OpConversionPattern::OpConversionPattern;

  llvm::LogicalResult matchAndRewrite(PowOp op, OpAdaptor operands,
                                      mlir::ConversionPatternRewriter& rewriter) const override {
    // The deliberate bug, on which crash.mlir dies: a block argument has no defining op.
    const auto value = op.getExponent().getDefiningOp()->getAttrOfType<mlir::IntegerAttr>("value");
    if (!value) return rewriter.notifyMatchFailure(op, "the exponent is not a constant");
    const llvm::APInt exponent = value.getValue();
    if (exponent.isNegative()) {
      return rewriter.notifyMatchFailure(op, "a negative exponent has no integer result");
    }

    mlir::Value power = operands.getBase();
    if (exponent.isZero()) {
      power = Create<arith::ConstantOp>(rewriter, op.getLoc(), rewriter.getOneAttr(op.getType()));
    }
    for (int bit = static_cast<int>(exponent.getActiveBits()) - 2; bit >= 0; --bit) {
      power = Create<SquareOp>(rewriter, op.getLoc(), power);
      if (exponent[bit]) {
        power = Create<arith::MulIOp>(rewriter, op.getLoc(), power, operands.getBase());
      }
    }
    rewriter.replaceOp(op, power);
    return llvm::success();
  }
};

struct CalcToArith : mlir::PassWrapper<CalcToArith, mlir::OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CalcToArith)

  llvm::StringRef getArgument() const override { return "convert-calc-to-arith"; }
  llvm::StringRef getDescription() const override { return "Turn powers into multiplications"; }

  void getDependentDialects(mlir::DialectRegistry& registry) const override {
    registry.insert<arith::ArithDialect>();
  }

  void runOnOperation() override {
    mlir::ConversionTarget target(getContext());
    target.addIllegalDialect<CalcDialect>();
    target.addLegalDialect<arith::ArithDialect>();
    mlir::RewritePatternSet patterns(&getContext());
    patterns.add<LowerSquare, LowerPow>(&getContext());
    if (mlir::applyPartialConversion(getOperation(), target, std::move(patterns)).failed()) {
      signalPassFailure();
    }
  }
};

}  // namespace

void RegisterPasses() { mlir::PassRegistration<CalcToArith>(); }

}  // namespace calc

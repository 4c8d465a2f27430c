// An ordinary mlir-opt with the calc dialect. Nothing in it knows of mlird.

#include "calc.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

#ifdef CALC_WITH_LLVM
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVMPass.h"
#include "mlir/Pass/Pass.h"
#endif

int main(int argc, char** argv) {
  mlir::DialectRegistry registry;
  registry.insert<mlir::arith::ArithDialect, mlir::func::FuncDialect>();
  calc::RegisterDialect(registry);
  mlir::registerTransformsPasses();
#ifdef CALC_WITH_LLVM
  mlir::registerPass([] { return mlir::createArithToLLVMConversionPass(); });
  mlir::registerPass([] { return mlir::createConvertFuncToLLVMPass(); });
#endif
  calc::RegisterPasses();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "The calc optimizer\n", registry));
}

// An ordinary mlir-opt with the calc dialect. Nothing in it knows of mlird.

#include "calc.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

int main(int argc, char** argv) {
  mlir::DialectRegistry registry;
  registry.insert<mlir::arith::ArithDialect, mlir::func::FuncDialect>();
  calc::RegisterDialect(registry);
  mlir::registerTransformsPasses();
  calc::RegisterPasses();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "The calc optimizer\n", registry));
}

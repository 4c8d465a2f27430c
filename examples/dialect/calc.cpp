#include "calc.h"

#include "calc_ops.h"

// Generated code needs the headers above.
#include "calcDialect.cpp.inc"
#define GET_OP_CLASSES
#include "calc.cpp.inc"

namespace calc {

void CalcDialect::initialize() { addOperations<SquareOp, PowOp>(); }

void RegisterDialect(mlir::DialectRegistry& registry) { registry.insert<CalcDialect>(); }

}  // namespace calc

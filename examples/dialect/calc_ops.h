// The classes that TableGen makes of calc.td.

#ifndef CALC_OPS_H_
#define CALC_OPS_H_

#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

// Generated code needs the headers above.
#include "calcDialect.h.inc"
#define GET_OP_CLASSES
#include "calc.h.inc"

#endif  // CALC_OPS_H_

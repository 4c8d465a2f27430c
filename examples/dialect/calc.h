// What a tool needs to offer the calc dialect and its pass.

#ifndef CALC_H_
#define CALC_H_

namespace mlir {
class DialectRegistry;
}  // namespace mlir

namespace calc {

void RegisterDialect(mlir::DialectRegistry& registry);

// Registers --convert-calc-to-arith.
void RegisterPasses();

}  // namespace calc

#endif  // CALC_H_

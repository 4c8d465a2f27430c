// RUN: mlir-opt %s --verify-diagnostics
// RUN: not mlir-opt %s --no-such-pass 2>&1 | FileCheck %s

// CHECK: {{^}}mlir-opt: Unknown command line argument '--no-such-pass'
func.func @missing_operand() -> i32 {
  // expected-error @below {{has 0 operands}}
  return
}

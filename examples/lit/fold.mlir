// RUN: mlir-opt %s --canonicalize | FileCheck %s
// RUN: mlir-opt %s --canonicalize --convert-to-llvm -o %t
// RUN: %translate --mlir-to-llvmir %t | FileCheck %s --check-prefix=LLVM

// CHECK: arith.constant 42
// LLVM: ret i32 42
func.func @answer() -> i32 {
  %forty = arith.constant 40 : i32
  %two = arith.constant 2 : i32
  %sum = arith.addi %forty, %two : i32
  return %sum : i32
}

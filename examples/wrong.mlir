// MLIR 22's canonicalize miscompiles this loop. It should print 2, 4 and 8.
func.func @main() {
  %one = arith.constant 1 : i32
  %limit = arith.constant 5 : i32
  %done = arith.constant 100 : i32
  %last:2 = scf.while (%x = %one) : (i32) -> (i32, i32) {
    %goes_on = arith.cmpi slt, %x, %limit : i32
    %next = scf.if %goes_on -> i32 {
      %twice = arith.addi %x, %x : i32
      vector.print %twice : i32
      scf.yield %twice : i32
    } else {
      scf.yield %done : i32
    }
    scf.condition(%goes_on) %next, %next : i32, i32
  } do {
  ^bb0(%unused: i32, %y: i32):
    scf.yield %y : i32
  }
  return
}

// --convert-calc-to-arith fails on this, and `mlird why` gives the reason.
func.func @reciprocal(%x: i32) -> i32 {
  %minus_one = arith.constant -1 : i32
  %result = calc.pow %x, %minus_one : i32
  return %result : i32
}

// x^5 + y^2
func.func @powers(%x: i32, %y: i32) -> i32 {
  %five = arith.constant 5 : i32
  %a = calc.pow %x, %five : i32
  %b = calc.square %y : i32
  %sum = arith.addi %a, %b : i32
  return %sum : i32
}

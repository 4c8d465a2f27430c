// --convert-calc-to-arith crashes on one op in here, and `mlird reduce` finds it.
func.func @cube(%x: i32) -> i32 {
  %three = arith.constant 3 : i32
  %result = calc.pow %x, %three : i32
  return %result : i32
}

func.func @growth(%rate: i32, %years: i32, %start: i32) -> i32 {
  %one = arith.constant 1 : i32
  %factor = arith.addi %rate, %one : i32
  %total = calc.pow %factor, %years : i32
  %cubed = func.call @cube(%start) : (i32) -> i32
  %result = arith.muli %total, %cubed : i32
  return %result : i32
}

func.func @distance(%x: i32, %y: i32) -> i32 {
  %a = calc.square %x : i32
  %b = calc.square %y : i32
  %sum = arith.addi %a, %b : i32
  return %sum : i32
}

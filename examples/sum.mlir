// Adds up the squares of 0 to n - 1, with some needless work for passes to remove.
func.func @sum_of_squares(%n: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sum = scf.for %i = %zero to %n step %one iter_args(%total = %zero) -> i32 : i32 {
    %square = arith.muli %i, %i : i32
    %again = arith.muli %i, %i : i32
    %nothing = arith.subi %square, %again : i32
    %term = arith.addi %square, %nothing : i32
    %next = arith.addi %total, %term : i32
    scf.yield %next : i32
  }
  return %sum : i32
}

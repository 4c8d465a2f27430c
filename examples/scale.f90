! A few array operations, for a trace from HLFIR to the LLVM dialect.
subroutine scale(a, n)
  integer :: n
  real :: a(n)
  a = 2 * a + sum(a)
end subroutine

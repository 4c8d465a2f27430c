// Calls the function in sum.mlir.

#include <stdio.h>

int sum_of_squares(int n);

int main(void) {
  printf("%d\n", sum_of_squares(10));
  return 0;
}

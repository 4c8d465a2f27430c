// Declares a function that the linker puts in place of another (ld --wrap), and the name by which
// it reaches the original:
//
//   int RealClose(int fd) MLIRD_REAL("close");
//   int WrapClose(int fd) MLIRD_WRAP("close");
//
// The build finds the MLIRD_WRAPs in the files whose names end in "seams.cc".

#ifndef MLIRD_LIB_BASE_SEAM_H_
#define MLIRD_LIB_BASE_SEAM_H_

#define MLIRD_REAL(symbol) asm("__real_" symbol)
#define MLIRD_WRAP(symbol) asm("__wrap_" symbol)

#endif  // MLIRD_LIB_BASE_SEAM_H_

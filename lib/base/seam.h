// Declares a function that the linker puts in place of another (ld --wrap), and the name by which
// it reaches the original:
//
//   int RealClose(int fd) MLIRD_REAL("close");
//   int WrapClose(int fd) MLIRD_WRAP("close");
//
// The build finds the MLIRD_WRAPs in the files whose names end in "seams.cc".

#ifndef MLIRD_LIB_BASE_SEAM_H_
#define MLIRD_LIB_BASE_SEAM_H_

namespace mlird {

// Each MLIRD_WRAP also puts one of these in the section "mlird_seams", for
// worker/runtime/imports.h.
struct Seam {
  void* wrapper;
  const char* symbol;
};

}  // namespace mlird

#define MLIRD_REAL(symbol) asm("__real_" symbol)
#define MLIRD_WRAP(symbol)                        \
  asm("__wrap_" symbol);                          \
  asm(".pushsection .rodata\n1: .asciz \"" symbol \
      "\"\n.popsection\n"                         \
      ".pushsection mlird_seams,\"awR\"\n.balign 8\n.quad __wrap_" symbol ", 1b\n.popsection")

#endif  // MLIRD_LIB_BASE_SEAM_H_

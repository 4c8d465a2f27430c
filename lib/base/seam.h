// Defines a seam: a function that the linker puts in place of another (ld --wrap).
//
//   MLIRD_SEAM(int, Close, (int fd), "close") { return RealClose(fd); }
//
// The seam itself is WrapClose. The build finds the seams in the files whose names end in
// "seams.cc", where every mangled name counts as one.

#ifndef MLIRD_LIB_BASE_SEAM_H_
#define MLIRD_LIB_BASE_SEAM_H_

namespace mlird {

// Each seam also puts one of these in the section "mlird_seams", for worker/runtime/imports.h.
struct Seam {
  void* wrapper;
  const char* symbol;
};

}  // namespace mlird

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations.
#define MLIRD_REAL(symbol) asm("__real_" symbol)
#define MLIRD_WRAP(symbol)                        \
  asm("__wrap_" symbol);                          \
  asm(".pushsection .rodata\n1: .asciz \"" symbol \
      "\"\n.popsection\n"                         \
      ".pushsection mlird_seams,\"awR\"\n.balign 8\n.quad __wrap_" symbol ", 1b\n.popsection")
#define MLIRD_SEAM(Result, Name, parameters, symbol) \
  Result Real##Name parameters MLIRD_REAL(symbol);   \
  Result Wrap##Name parameters MLIRD_WRAP(symbol);   \
  Result Wrap##Name parameters
// NOLINTEND(bugprone-macro-parentheses)

#endif  // MLIRD_LIB_BASE_SEAM_H_

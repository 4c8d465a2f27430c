// Seams on MLIR's and LLVM's functions. Their own calls come here through the linker or, in a
// shared library, through worker/runtime/imports.h. A member function is declared as a free one
// with the object first, which is how the ABI passes it.
//
// Where an MLIR has no function of a seam's name, the seam is never called and the program still
// links. The self-test then finds out which features that costs.

#ifndef MLIRD_WORKER_MLIR_ABI_SEAM_H_
#define MLIRD_WORKER_MLIR_ABI_SEAM_H_

#include <utility>

#include "lib/base/seam.h"
#include "llvm/Config/llvm-config.h"

namespace mlird::abi {

// Null but in the self-test.
inline void (*note_reached)(const char* seam) = nullptr;

inline void NoteReached(const char* seam) {
  if (note_reached != nullptr) note_reached(seam);
}

// Is() compiles only for a function, or one of a set of overloads, of the type `Function`.
template <typename Function>
struct Signature;
template <typename Result, typename... Parameters>
struct Signature<Result(Parameters...)> {
  static constexpr bool Is(Result (* /*function*/)(Parameters...)) { return true; }
};
template <typename Result, typename Class, typename... Parameters>
struct Signature<Result(Class&, Parameters...)> {
  static constexpr bool Is(Result (* /*function*/)(Class&, Parameters...)) { return true; }
  static constexpr bool Is(Result (Class::* /*method*/)(Parameters...)) { return true; }
};

}  // namespace mlird::abi

// As MLIRD_SEAM, and tells the self-test that it was reached.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations.
#define MLIRD_MLIR_SEAM(Result, Name, parameters, symbol)               \
  [[gnu::weak]] Result Original##Name parameters MLIRD_REAL(symbol);    \
  template <typename... Arguments>                                      \
  [[gnu::always_inline]] inline Result Real##Name(Arguments&&... all) { \
    NoteReached(#Name);                                                 \
    return Original##Name(std::forward<Arguments>(all)...);             \
  }                                                                     \
  Result Wrap##Name parameters MLIRD_WRAP(symbol);                      \
  Result Wrap##Name parameters
// NOLINTEND(bugprone-macro-parentheses)

// Has the compiler check a seam against MLIR's header. In another project's build, a signature
// that has changed must not be an error: its mangled name has changed with it.
#ifdef MLIRD_CHECK_SEAMS
#define MLIRD_CHECK_SEAM(Name, function) \
  static_assert(Signature<decltype(Wrap##Name)>::Is(function))
#else
#define MLIRD_CHECK_SEAM(Name, function) static_assert(true)
#endif

#endif  // MLIRD_WORKER_MLIR_ABI_SEAM_H_

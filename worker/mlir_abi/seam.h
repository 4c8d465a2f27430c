// Seams on MLIR's and LLVM's functions. Their own calls come here through the linker or, in a
// shared library, through worker/runtime/imports.h, or failing both through
// worker/runtime/detour.h. A member function is declared as a free one with the object first, which
// is how the ABI passes it.
//
// Where another project's MLIR has no function of a seam's name, the seam is never called and the
// program still links. The self-test then finds out which features that costs.

#ifndef MLIRD_WORKER_MLIR_ABI_SEAM_H_
#define MLIRD_WORKER_MLIR_ABI_SEAM_H_

#include <utility>

#include "lib/base/seam.h"
#include "llvm/Config/llvm-config.h"
#include "worker/runtime/detour.h"

namespace mlird::abi {

// Null but in the self-test.
inline void (*note_reached)(const char* seam) = nullptr;

inline void NoteReached(const char* seam) {
  if (note_reached != nullptr) note_reached(seam);
}

// Tells the self-test of `take`. Returns true.
bool OfferDetour(const char* seam, void (*take)());

template <typename Function>
void TakeDetour(Function*& original, Function* seam) {
  void* moved = Detour(reinterpret_cast<void*>(original), reinterpret_cast<void*>(seam));
  if (moved != nullptr) original = reinterpret_cast<Function*>(moved);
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

// For a function that mlird's own build is sure to have, and another project's is not. lld makes
// the definition of a wrapped function weak along with the seam's reference to it.
#ifdef MLIRD_IN_OTHER_PROJECT
#define MLIRD_MAY_LACK [[gnu::weak]]
#else
#define MLIRD_MAY_LACK
#endif

// As MLIRD_SEAM, and tells the self-test that it was reached.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations.
#define MLIRD_MLIR_SEAM(Result, Name, parameters, symbol)               \
  MLIRD_MAY_LACK Result Original##Name parameters MLIRD_REAL(symbol);   \
  [[maybe_unused]] static auto* original_of_##Name = &Original##Name;   \
  template <typename... Arguments>                                      \
  [[gnu::always_inline]] inline Result Real##Name(Arguments&&... all) { \
    NoteReached(#Name);                                                 \
    return original_of_##Name(std::forward<Arguments>(all)...);         \
  }                                                                     \
  Result Wrap##Name parameters MLIRD_WRAP(symbol);                      \
  Result Wrap##Name parameters

// For a seam that may have to be reached by a detour. `proves` is the seam whose absence calls for
// it.
#define MLIRD_MAY_DETOUR(Name, proves) \
  static const bool kMayDetour##Name = \
      OfferDetour(#proves, [] { TakeDetour(original_of_##Name, Wrap##Name); })
// NOLINTEND(bugprone-macro-parentheses)

// Has the compiler check a seam against MLIR's header. In another project's build, a signature
// that has changed must not be an error: its mangled name has changed with it.
#ifndef MLIRD_IN_OTHER_PROJECT
#define MLIRD_CHECK_SEAM(Name, function) \
  static_assert(Signature<decltype(Wrap##Name)>::Is(function))
#else
#define MLIRD_CHECK_SEAM(Name, function) static_assert(true)
#endif

#endif  // MLIRD_WORKER_MLIR_ABI_SEAM_H_

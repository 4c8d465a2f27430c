// Every match on what MLIR and LLVM say, and on the names of their functions in a stack. It is the
// part of worker/mlir_abi that needs no MLIR, and so serves the server and the clients too.

#ifndef MLIRD_LIB_BASE_MLIR_TEXT_H_
#define MLIRD_LIB_BASE_MLIR_TEXT_H_

#include <string_view>

namespace mlird {

inline constexpr char kOutputFailure[] = "IO failure on output stream";

inline bool IsLegalizationFailure(std::string_view error) {
  return error.starts_with("failed to legalize ");
}
inline bool IsAboutMaterialization(std::string_view error) {
  return error.find("materialization") != std::string_view::npos;
}
// Of a note on a failure to legalize.
inline bool IsMlirsOwnNote(std::string_view note) { return note.starts_with("see "); }
// Of a pattern's reason to decline.
inline bool IsAboutOperandType(std::string_view reason) {
  return reason.starts_with("unable to convert type for ");
}

}  // namespace mlird

#endif  // MLIRD_LIB_BASE_MLIR_TEXT_H_

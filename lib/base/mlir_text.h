// Every match on what MLIR and LLVM say, and on the names of their functions in a stack. It is the
// part of worker/mlir_abi that needs no MLIR, and so serves the server and the clients too.

#ifndef MLIRD_LIB_BASE_MLIR_TEXT_H_
#define MLIRD_LIB_BASE_MLIR_TEXT_H_

#include <string_view>

namespace mlird {

inline constexpr char kOutputFailure[] = "IO failure on output stream";
inline constexpr char kThreadFailure[] = "pthread_create failed";

inline bool IsLegalizationFailure(std::string_view error) {
  return error.starts_with("failed to legalize ");
}
inline bool IsBufferizationFailure(std::string_view error) {
  return error == "op was not bufferized";
}
// Of the parser or the verifier, about an op whose name is not registered.
inline bool IsAboutUnknownOp(std::string_view error) {
  return (error.starts_with("custom op '") &&
          error.find("' is unknown") != std::string_view::npos) ||
         error.starts_with("unregistered operation '") ||
         error.find("not found for custom op '") != std::string_view::npos ||
         error.starts_with("operation being parsed with an unregistered dialect");
}
// The name that such an error quotes, if any.
inline std::string_view UnknownOpIn(std::string_view error) {
  for (const std::string_view before : {"custom op '", "unregistered operation '"}) {
    const size_t at = error.find(before);
    if (at == std::string_view::npos) continue;
    error.remove_prefix(at + before.size());
    return error.substr(0, error.find('\''));
  }
  return "";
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

// Regular expressions for the functions in a stack.
namespace frames {

inline constexpr char kPrinter[] =
    R"(^(mlir::(AsmPrinter::|Operation::print|AsmState::|writeBytecode)))";
inline constexpr char kParser[] = R"(^mlir::(parse(Asm)?SourceFile|readBytecodeFile))";
inline constexpr char kPass[] = R"(^mlir::(detail::OpToOpPassAdaptor|PassManager)::run)";
inline constexpr char kVerifier[] = R"(^(mlir::verify$|OperationVerifier::))";
inline constexpr char kInsideVerifier[] = "^OperationVerifier::";
inline constexpr char kFailedCheck[] =
    R"(^(llvm::llvm_unreachable_internal|std::__glibcxx_assert_fail))";
// What ends a process that has already failed.
inline constexpr char kLastRite[] =
    R"(^(abort|exit|raise|gsignal|__assert_fail|operator new.*|out_of_memory_new_handler|)"
    R"(handleOOM|fallback_impl|std::(terminate|__throw_\w+|__glibcxx_assert_fail)|__cxa_throw|)"
    R"(llvm::(report_\w+_error|reportFatal\w+|llvm_unreachable_internal|SmallVectorBase::\w+))$)";
inline constexpr char kWaiting[] = R"(^(llvm::StdThreadPool::|llvm::CrashRecoveryContext::))";
// Where MLIR hands over to the code of a pass or dialect.
inline constexpr char kHandOver[] =
    R"(^(mlir::(Operation::fold|PatternApplicator::|detail::OpToOpPassAdaptor::)|)"
    R"(OperationVerifier::|llvm::StdThreadPool::|std::_Function_handler::))";
// Many bugs end in these, by giving them something that is null or gone.
inline constexpr char kAccessor[] =
    R"(^(llvm|std|mlir::(Attribute|Type|Value|Op(eration|Result|Operand|Builder)|Block|Region|)"
    R"(Location|\w+(Attr|Type|Loc)))::)";

inline bool IsWalk(std::string_view function) {
  return function.starts_with("void mlir::detail::walk<") ||
         function.starts_with("mlir::WalkResult mlir::detail::walk<");
}

}  // namespace frames
}  // namespace mlird

#endif  // MLIRD_LIB_BASE_MLIR_TEXT_H_

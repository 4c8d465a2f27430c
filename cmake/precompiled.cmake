# Most of a source file's time in the compiler goes to other people's headers. They are compiled
# once for each kind of target, which halves a cold build.

set(common_headers
  <algorithm> <filesystem> <functional> <map> <memory> <optional> <set> <string> <thread> <vector>
  <absl/status/statusor.h> <absl/strings/str_cat.h> <absl/strings/str_format.h>
  <absl/synchronization/mutex.h>
  <google/protobuf/duration.pb.h> <google/protobuf/generated_message_reflection.h>
  <google/protobuf/message.h>)

# Defines the kind from the common headers and HEADERS, for targets that link DEPENDS.
function(mlird_header_kind kind)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;DEPENDS")
  set(source ${PROJECT_BINARY_DIR}/headers.cc)
  file(CONFIGURE OUTPUT ${source} CONTENT "")
  add_library(mlird_${kind}_headers OBJECT EXCLUDE_FROM_ALL ${source})
  target_link_libraries(mlird_${kind}_headers PRIVATE deps::absl deps::protobuf ${arg_DEPENDS})
  target_precompile_headers(mlird_${kind}_headers PRIVATE ${common_headers} ${arg_HEADERS})
endfunction()

function(mlird_use_headers target kind)
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    target_precompile_headers(${target} REUSE_FROM mlird_${kind}_headers)
  endif()
endfunction()

# Without this, ccache would miss after each new build of the headers.
add_compile_options("$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")

mlird_header_kind(common)
mlird_header_kind(grpc DEPENDS deps::grpc
  HEADERS <grpcpp/grpcpp.h> <grpcpp/impl/codegen/proto_utils.h> <grpcpp/support/method_handler.h>)
if(TARGET deps::mlir)
  mlird_header_kind(mlir DEPENDS deps::mlir
    HEADERS <mlir/IR/BuiltinOps.h> <mlir/IR/PatternMatch.h> <mlir/Pass/Pass.h> <mlir/Pass/PassManager.h>)
endif()

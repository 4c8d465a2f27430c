# Other people's libraries, each as an interface target over its static archives. Their own CMake
# packages would link the shared ones.

find_package(Threads REQUIRED)

# Defines deps::NAME over LIBRARIES. One that has no archive on this system is linked shared.
function(mlird_dependency name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER" "LIBRARIES;DEPENDS")
  add_library(deps::${name} INTERFACE IMPORTED)
  if(arg_HEADER)
    find_path(MLIRD_INCLUDE_${name} ${arg_HEADER} REQUIRED)
    target_include_directories(deps::${name} INTERFACE ${MLIRD_INCLUDE_${name}})
  endif()
  foreach(library IN LISTS arg_LIBRARIES)
    find_library(MLIRD_LIBRARY_${library} NAMES lib${library}.a ${library} REQUIRED)
    target_link_libraries(deps::${name} INTERFACE ${MLIRD_LIBRARY_${library}})
  endforeach()
  target_link_libraries(deps::${name} INTERFACE ${arg_DEPENDS})
endfunction()

find_library(MLIRD_LIBRARY_absl NAMES libabsl_base.a absl_base REQUIRED)
string(REPLACE absl_base absl_* pattern ${MLIRD_LIBRARY_absl})
file(GLOB absl_archives ${pattern})
mlird_dependency(absl HEADER absl/status/status.h DEPENDS ${absl_archives} Threads::Threads)
if(MLIRD_LIBRARY_absl MATCHES "\\.a$")
  # Where these are shared, they bring the shared C++ library, and a program must not have two.
  add_link_options(-static-libstdc++ -static-libgcc)
  set(grpc_parts upb address_sorting cares ssl)
endif()
# One newer than Debian's deprecates the only way in which Debian's can lock a mutex. The protobuf
# that comes with it warns of every message that is packed without a look at the result.
file(STRINGS ${MLIRD_INCLUDE_absl}/absl/base/config.h absl_release REGEX "define ABSL_LTS_RELEASE_VERSION")
if(NOT absl_release MATCHES " 202[0-4]")
  add_compile_options(-Wno-deprecated-declarations -Wno-unused-result)
endif()
mlird_dependency(cli11 HEADER CLI/CLI.hpp)
mlird_dependency(zlib LIBRARIES z)
mlird_dependency(zstd HEADER zstd.h LIBRARIES zstd)
mlird_dependency(xxhash HEADER xxhash.h LIBRARIES xxhash)
mlird_dependency(re2 HEADER re2/re2.h LIBRARIES re2 DEPENDS deps::absl)
mlird_dependency(crypto HEADER openssl/crypto.h LIBRARIES crypto DEPENDS deps::zlib deps::zstd)
mlird_dependency(json HEADER nlohmann/json.hpp)
mlird_dependency(protobuf HEADER google/protobuf/message.h LIBRARIES protobuf DEPENDS deps::zlib)
# From version 22 on, protobuf's headers call these.
find_library(MLIRD_LIBRARY_utf8_validity NAMES libutf8_validity.a utf8_validity)
if(MLIRD_LIBRARY_utf8_validity)
  set(protobuf_parts ${MLIRD_LIBRARY_utf8_validity})
  target_link_libraries(deps::protobuf INTERFACE ${protobuf_parts} deps::absl)
endif()
mlird_dependency(grpc HEADER grpcpp/grpcpp.h LIBRARIES grpc++ grpc gpr ${grpc_parts}
  DEPENDS deps::protobuf deps::re2 deps::crypto deps::absl)
find_program(MLIRD_PROTOC protoc REQUIRED)
find_program(MLIRD_GRPC_PLUGIN grpc_cpp_plugin REQUIRED)

if(MLIRD_CLIENT_ONLY)
  return()
endif()

mlird_dependency(sqlite HEADER sqlite3.h LIBRARIES sqlite3)
mlird_dependency(hiredis HEADER hiredis/hiredis.h LIBRARIES hiredis)
mlird_dependency(seccomp HEADER seccomp.h LIBRARIES seccomp)
# The workers edit its archive, which conda-forge does not have.
find_library(MLIRD_JEMALLOC_ARCHIVE NAMES libjemalloc_pic.a libjemalloc.a)
if(MLIRD_JEMALLOC_ARCHIVE)
  mlird_dependency(jemalloc HEADER jemalloc/jemalloc.h LIBRARIES jemalloc)
else()
  message(STATUS "There is no libjemalloc.a: large jobs will be slower")
endif()
mlird_dependency(prometheus HEADER prometheus/registry.h LIBRARIES prometheus-cpp-core)
mlird_dependency(event HEADER event2/http.h LIBRARIES event_extra event_core)
mlird_dependency(grpc_reflection LIBRARIES grpc++_reflection DEPENDS deps::grpc)

set(MLIR_DIR "" CACHE PATH "The folder lib/cmake/mlir of the MLIR to build with")
if(MLIR_DIR)
  # Both in an installation and in LLVM's build folder.
  cmake_path(SET MLIRD_LLVM_CONFIG NORMALIZE "${MLIR_DIR}/../../../bin/llvm-config")
  foreach(file "${MLIR_DIR}/MLIRConfig.cmake" "${MLIRD_LLVM_CONFIG}")
    if(NOT EXISTS "${file}")
      message(FATAL_ERROR "There is no ${file}; set MLIR_DIR to PREFIX/lib/cmake/mlir")
    endif()
  endforeach()
else()
  find_program(MLIRD_LLVM_CONFIG NAMES llvm-config-22 llvm-config-21 llvm-config-20 llvm-config REQUIRED)
endif()
function(mlird_llvm_config variable)
  execute_process(COMMAND ${MLIRD_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE text
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(text)
  set(${variable} ${text} PARENT_SCOPE)
endfunction()
mlird_llvm_config(llvm_version --version)
if(NOT llvm_version MATCHES "^2[012]\\.")
  message(FATAL_ERROR
    "mlird needs MLIR 20, 21 or 22, and ${MLIRD_LLVM_CONFIG} is ${llvm_version}; set MLIR_DIR")
endif()
mlird_llvm_config(llvm_has_rtti --has-rtti)
mlird_llvm_config(llvm_has_assertions --assertion-mode)
string(REGEX MATCH "^[0-9]+\\.[0-9]+" MLIRD_MLIR_RELEASE ${llvm_version})
mlird_llvm_config(MLIRD_LLVM_BIN --bindir)
# The tools that mlird's own stand for. The file tells share/lit/mlird.cfg.py.
file(REAL_PATH ${MLIRD_LLVM_BIN} MLIRD_STOCK_FOLDER)
file(WRITE ${PROJECT_BINARY_DIR}/lib/mlird/stock-folder ${MLIRD_STOCK_FOLDER})
mlird_llvm_config(MLIRD_LLVM_LIB --libdir)
mlird_llvm_config(llvm_include --includedir)
mlird_llvm_config(llvm_archives --link-static --libfiles)
mlird_llvm_config(llvm_system_libraries --link-static --system-libs)
message(STATUS "Building with MLIR ${llvm_version}, in ${MLIRD_LLVM_LIB}")

# Not cached, so that a build folder follows MLIR_DIR.
function(mlird_llvm_library variable name)
  file(GLOB found ${MLIRD_LLVM_LIB}/${name}*)
  if(NOT found)
    message(FATAL_ERROR "There is no ${name} in ${MLIRD_LLVM_LIB}; set MLIR_DIR to an MLIR that has it")
  endif()
  list(GET found 0 first)
  set(${variable} ${first} PARENT_SCOPE)
endfunction()
mlird_llvm_library(MLIRD_OPT_MAIN libMLIRMlirOptMain.a)
file(GLOB mlir_archives ${MLIRD_LLVM_LIB}/libMLIR*.a)
list(FILTER mlir_archives EXCLUDE REGEX "CAPI|TableGen|Tblgen|MlirOptMain")

add_library(deps::mlir_headers INTERFACE IMPORTED)
target_include_directories(deps::mlir_headers INTERFACE ${llvm_include})
if(NOT llvm_has_rtti)
  target_compile_options(deps::mlir_headers INTERFACE -fno-rtti)
endif()
if(llvm_has_assertions)
  target_compile_options(deps::mlir_headers INTERFACE -UNDEBUG)
endif()

# An installation with its own C++ library, as conda's are, needs that one and its other libraries.
file(GLOB llvm_runtime ${MLIRD_LLVM_LIB}/libstdc++.so)
if(llvm_runtime)
  list(PREPEND llvm_system_libraries -L${MLIRD_LLVM_LIB})
  list(PREPEND llvm_runtime -Wl,-rpath,${MLIRD_LLVM_LIB})
endif()

# libMLIR.so leaves out the test libraries. They come after it, and so add only what it lacks.
mlird_llvm_library(MLIRD_SHARED_MLIR libMLIR.so)
mlird_llvm_library(MLIRD_SHARED_LLVM libLLVM.so)
add_library(deps::shared_mlir INTERFACE IMPORTED)
target_link_libraries(deps::shared_mlir INTERFACE
  ${MLIRD_SHARED_MLIR} ${MLIRD_SHARED_LLVM} ${mlir_archives} ${llvm_runtime})
target_link_options(deps::shared_mlir INTERFACE LINKER:-z,now LINKER:--build-id=sha1)

add_library(deps::mlir INTERFACE IMPORTED)
target_link_libraries(deps::mlir INTERFACE deps::mlir_headers ${mlir_archives} ${llvm_archives} ${llvm_system_libraries}
  ${llvm_runtime} ffi)
# The stock tools accept the flags of all of libLLVM.so, and a flag exists only where the object
# that defines it is linked.
list(FILTER llvm_archives EXCLUDE REGEX "TableGen|Exegesis|CFIVerify|Debuginfod|OptDriver|Testing|LineEditor|FuzzerCLI")
# The -z flags let the program be mapped in huge pages (worker/runtime/huge_pages.cc), and keep each child
# from binding its symbols again.
target_link_options(deps::mlir INTERFACE LINKER:-z,separate-loadable-segments LINKER:-z,now
  "LINKER:--whole-archive,$<JOIN:${llvm_archives},$<COMMA>>,--no-whole-archive")
# All that is left of LLVM's use of Z3 is a function for debuggers. Without it, no fork has to copy
# the mappings of that library and of the C++ library that it brings.
target_link_options(deps::mlir INTERFACE LINKER:--defsym=Z3_model_to_string=0)
# The build id tells one worker from another. Not every Clang asks for one by default.
target_link_options(deps::mlir INTERFACE LINKER:--build-id=sha1)

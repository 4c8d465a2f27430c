cmake_minimum_required(VERSION 3.25)

option(MLIRD_CLIENT_ONLY "Build only the clients and their library, which need no LLVM" OFF)

# The seams in worker/ rest on how lld treats --wrap, so the workers build with Clang and lld.
if(NOT MLIRD_CLIENT_ONLY AND NOT CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  find_program(CMAKE_CXX_COMPILER NAMES clang++-22 clang++ REQUIRED)
endif()
project(mlird VERSION 0.1.0 LANGUAGES CXX)

option(MLIRD_BUILD_TESTS "Build the tests and the benchmarks" OFF)
option(MLIRD_WERROR "Treat warnings as errors" OFF)
set(MLIRD_SANITIZE "" CACHE STRING "Sanitizers for the server and the clients, as for -fsanitize")
set(MLIRD_WORKERS_FROM "" CACHE PATH "For MLIRD_SANITIZE: an ordinary build whose workers to use")

if(MLIRD_CLIENT_ONLY AND (MLIRD_BUILD_TESTS OR MLIRD_SANITIZE))
  message(FATAL_ERROR
    "The tests need a server; turn off MLIRD_CLIENT_ONLY, or MLIRD_BUILD_TESTS and MLIRD_SANITIZE")
endif()

include(cmake/settings.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)
if(MLIRD_SANITIZE)
  include(cmake/sanitizers.cmake)
endif()
include(cmake/precompiled.cmake)

add_subdirectory(proto)
add_subdirectory(lib)
add_subdirectory(client)
add_custom_target(product DEPENDS mlird mlird-opt mlird-translate mlird-runner)
if(NOT MLIRD_CLIENT_ONLY)
  add_subdirectory(server)
  if(NOT MLIRD_SANITIZE)
    add_subdirectory(worker)
  endif()
  add_dependencies(product mlird-server mlird-worker mlird-translate-worker
    mlird-shared-worker mlird-runner-worker mlird-preload mlird-fork-server mlird-probes)
endif()

include(cmake/install.cmake)
include(cmake/export.cmake)
if(NOT MLIRD_SANITIZE)
  include(cmake/package.cmake)
endif()

if(MLIRD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
  # Only for clang-tidy to find its flags: a test builds it against an installation.
  add_library(mlird_cpp_example OBJECT EXCLUDE_FROM_ALL examples/cpp_client/main.cc)
  target_link_libraries(mlird_cpp_example PRIVATE mlird::client_library)
endif()

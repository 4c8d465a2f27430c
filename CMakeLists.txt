cmake_minimum_required(VERSION 3.25)

# The seams in lib/probe rest on how lld treats --wrap, so the project builds with Clang and lld.
if(NOT CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  find_program(CMAKE_CXX_COMPILER NAMES clang++-22 clang++ REQUIRED)
endif()
project(mlird VERSION 0.1.0 LANGUAGES CXX)

option(MLIRD_BUILD_TESTS "Build the tests and the benchmarks" OFF)
option(MLIRD_WERROR "Treat warnings as errors" OFF)
set(MLIRD_SANITIZE "" CACHE STRING "Sanitizers for the server and the clients, as for -fsanitize")
set(MLIRD_WORKERS_FROM "" CACHE PATH "For MLIRD_SANITIZE: an ordinary build whose workers to use")

include(cmake/settings.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(proto)
file(GLOB libraries CONFIGURE_DEPENDS lib/*/CMakeLists.txt)
if(MLIRD_SANITIZE)
  include(cmake/sanitizers.cmake)
  list(FILTER libraries EXCLUDE REGEX "/(sandbox|zygote|probe|worker)/CMakeLists.txt$")
endif()
foreach(library IN LISTS libraries)
  cmake_path(GET library PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
add_subdirectory(server)
add_subdirectory(client)
add_custom_target(product DEPENDS
  mlird mlird-opt mlird-translate mlird-server mlird-worker mlird-translate-worker)

if(MLIRD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()

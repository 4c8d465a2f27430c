# A downstream project on an MLIR that mlird was not built with: the example in the folder EXAMPLE.
cmake_minimum_required(VERSION 3.20)
project(downstream LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_package(MLIR REQUIRED CONFIG)
include_directories(SYSTEM ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
if(NOT LLVM_ENABLE_RTTI)
  add_compile_options(-fno-rtti)
endif()
set(CALC_WITH_LLVM OFF CACHE BOOL "")
add_subdirectory(${EXAMPLE} example)
target_sources(my-opt PRIVATE misuse.cpp)

add_executable(plain-opt ${EXAMPLE}/my_opt.cpp)
target_link_libraries(plain-opt PRIVATE calc MLIR LLVM)
file(GLOB runtime ${LLVM_LIBRARY_DIR}/libstdc++.so)
target_link_libraries(plain-opt PRIVATE ${runtime})
target_link_options(plain-opt PRIVATE -fuse-ld=lld)

# What a later MLIR does to the worker: one file no longer compiles, and another needs a function
# that is gone.
if(MOVED)
  function(define_for file definition)
    get_property(sources TARGET mlird_worker_parts PROPERTY SOURCES)
    list(FILTER sources INCLUDE REGEX /${file}$)
    set_property(SOURCE ${sources} TARGET_DIRECTORY mlird_worker_parts
      PROPERTY COMPILE_DEFINITIONS ${definition})
  endfunction()
  define_for(trace_probe.cc PassStarting=0)
  define_for(match_log.cc getOpAction=getFormerOpAction)
endif()

# An out-of-tree dialect, as a program of its own and as a plugin. docs/toolchains.md runs both.
cmake_minimum_required(VERSION 3.20)
project(calc LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(MLIR REQUIRED CONFIG)
list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include_directories(SYSTEM ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})

add_mlir_dialect(calc calc)
add_library(calc OBJECT calc.cpp calc_to_arith.cpp)
add_dependencies(calc MLIRcalcIncGen)
set_target_properties(calc PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_executable(my-opt my_opt.cpp)
target_link_libraries(my-opt PRIVATE
  calc MLIRArithDialect MLIRFuncDialect MLIROptLib MLIRTransforms)

option(CALC_WITH_LLVM "Give my-opt the passes that lead to the LLVM dialect" ON)
if(CALC_WITH_LLVM)
  target_compile_definitions(my-opt PRIVATE CALC_WITH_LLVM)
  target_link_libraries(my-opt PRIVATE MLIRArithToLLVM MLIRFuncToLLVM)
endif()

# All that mlird asks of a project.
find_package(mlird REQUIRED COMPONENTS worker)
target_link_libraries(my-opt PRIVATE mlird::worker)

# A plugin needs nothing from mlird. It shares libMLIR.so with the program that loads it.
add_library(calc_plugin MODULE plugin.cpp)
target_link_libraries(calc_plugin PRIVATE calc MLIR LLVM)

# cmake -S examples/cmake -B /tmp/example -G Ninja -Dmlird_DIR=$PWD/build
# cmake --build /tmp/example && /tmp/example/sum

cmake_minimum_required(VERSION 3.20)
project(mlird_example LANGUAGES C)

find_package(mlird REQUIRED)

# MLIR to an object file, which is linked like any other.
mlird_compile(INPUT ../sum.mlir OUTPUT sum.o PIPELINE_FILE ../lower.pipeline EMIT obj OPTIMIZE 2)
add_executable(sum ../sum_main.c ${CMAKE_CURRENT_BINARY_DIR}/sum.o)

# Only the pipeline names unroll.mlir. The dependency file tells Ninja of it.
mlird_compile(TARGET kernels
  INPUT fill.mlir
  OUTPUT_DIRECTORY unrolled
  PIPELINE "builtin.module(
    transform-preload-library{transform-library-paths=unroll.mlir},
    transform-interpreter,
    canonicalize)")

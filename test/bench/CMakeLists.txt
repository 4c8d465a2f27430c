# One program, in which each file registers its benchmarks.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "limit_main\\.cc$")
add_executable(mlird-bench ${sources})
target_link_libraries(mlird-bench PRIVATE mlird::test_support deps::json)
set_source_files_properties(python_bench.cc PROPERTIES COMPILE_DEFINITIONS
  "MLIRD_PYTHON=\"${MLIRD_PYTHON}\"")

# Optimized, since the linker takes its copies of MLIR's inline functions for all of MLIR.
add_executable(mlird-limit limit_main.cc)
target_compile_options(mlird-limit PRIVATE -O2)
target_link_libraries(mlird-limit PRIVATE deps::mlir deps::jemalloc)
add_dependencies(mlird-bench mlird-limit mlird-test-worker)

set_target_properties(mlird-bench mlird-limit PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)

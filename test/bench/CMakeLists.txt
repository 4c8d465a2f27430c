# One program, in which each file registers its benchmarks.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(mlird-bench ${sources})
set_target_properties(mlird-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
target_link_libraries(mlird-bench PRIVATE mlird::test_support deps::json)

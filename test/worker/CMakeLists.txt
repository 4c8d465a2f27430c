# mlird-worker with passes that fail on purpose. Run by hand, it is an mlir-opt that has them.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(mlird-test-worker ${sources})
set_target_properties(mlird-test-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
target_link_libraries(mlird-test-worker PRIVATE mlird::worker mlird::heap deps::mlir ${MLIRD_OPT_MAIN})

# Linking mlird::worker into a program whose main calls MlirOptMain makes a worker of it.
mlird_library(worker ALWAYS_LINK DEPENDS mlird::pipeline mlird::probe deps::jemalloc)
mlird_wrap_seams(mlird_worker)

# Its main is that of the stock mlir-opt, with the test dialect and passes.
add_executable(mlird-worker opt_main.cc)
target_link_libraries(mlird-worker PRIVATE mlird::worker ${MLIRD_OPT_MAIN})

add_executable(mlird-translate-worker translate_main.cc)
target_link_libraries(mlird-translate-worker PRIVATE mlird::worker)

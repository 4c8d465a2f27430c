# A build of the server and the clients under sanitizers. A worker cannot have them: it has its own
# allocator and signal handlers, and its jobs crash on purpose. So it is another build's.

if(NOT MLIRD_WORKERS_FROM)
  message(FATAL_ERROR "MLIRD_SANITIZE needs MLIRD_WORKERS_FROM; scripts/test --sanitize sets both")
endif()
foreach(worker bin/mlird-worker bin/mlird-translate-worker bin/mlird-shared-worker
    bin/mlird-runner-worker bin/mlird-build-probes
    lib/mlird/libmlird-preload.so lib/mlird/libmlird-fork-server.so test/mlird-test-worker)
  cmake_path(GET worker PARENT_PATH folder)
  string(REGEX MATCH "mlird-[a-z-]+(\\.so)?$" name ${worker})
  cmake_path(REMOVE_EXTENSION name)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  file(CREATE_LINK ${MLIRD_WORKERS_FROM}/${worker} ${PROJECT_BINARY_DIR}/${worker} SYMBOLIC)
  add_custom_target(${name})
endforeach()
set(probes lib/mlird/libmlird-probes-${MLIRD_MLIR_RELEASE}.so)
file(CREATE_LINK ${MLIRD_WORKERS_FROM}/${probes} ${PROJECT_BINARY_DIR}/${probes} SYMBOLIC)
add_custom_target(mlird-probes)

# Without optimization it builds in a third of the time, and a sanitizer sees every access.
add_compile_options(-fsanitize=${MLIRD_SANITIZE} -fno-sanitize-recover=all -O0)
add_link_options(-fsanitize=${MLIRD_SANITIZE})
if(MLIRD_SANITIZE MATCHES address)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

add_library(mlird_sanitizer_support STATIC test/sanitizers/seams.cc)
target_link_libraries(mlird_sanitizer_support PRIVATE deps::absl)
if(MLIRD_SANITIZE MATCHES thread)
  mlird_wrap_seams(mlird_sanitizer_support test/sanitizers)
endif()
link_libraries(mlird_sanitizer_support)
add_link_options("LINKER:--whole-archive,$<TARGET_FILE:mlird_sanitizer_support>,--no-whole-archive")

find_package(GTest REQUIRED)

# Tests spend their time in other processes, so they are built for a short compile.
add_compile_options(-O0)

mlird_header_kind(test DEPENDS GTest::gmock HEADERS <gmock/gmock.h> <gtest/gtest.h>)

add_subdirectory(support)
if(NOT MLIRD_SANITIZE)
  add_subdirectory(worker)
endif()

# Every folder under unit/ and e2e/ becomes one program, which CTest runs as one test.
function(mlird_test_program kind name)
  file(GLOB sources CONFIGURE_DEPENDS ${kind}/${name}/*.cc)
  set(program ${kind}_${name}_test)
  add_executable(${program} ${sources})
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
  target_link_libraries(${program} PRIVATE mlird::test_support GTest::gmock GTest::gtest_main ${ARGN})
  mlird_use_headers(${program} test)
  add_test(NAME ${kind}_${name} COMMAND ${program} --gtest_brief=1)
  set_tests_properties(${kind}_${name} PROPERTIES TIMEOUT 1500)
endfunction()

# unit/NAME tests the library mlird::NAME.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(name IN LISTS folders)
  if(TARGET mlird::${name} OR NOT MLIRD_SANITIZE)
    mlird_test_program(unit ${name} mlird::${name})
  endif()
endforeach()

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/e2e e2e/*)
if(MLIRD_SANITIZE)
  list(REMOVE_ITEM folders install build_tools)  # A sanitized build is not one to install.
endif()
foreach(name IN LISTS folders)
  mlird_test_program(e2e ${name} deps::json)
endforeach()
# These keep all cores busy by themselves.
set_tests_properties(e2e_corpus e2e_toolchains PROPERTIES RUN_SERIAL ON)

# The Python package's tests run on the first python3 that has gRPC, and on MLIRD_OTHER_PYTHON.
function(mlird_has_grpc result program)
  execute_process(COMMAND ${program} -c "import grpc" RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(MLIRD_PYTHON python3 VALIDATOR mlird_has_grpc)
if(NOT MLIRD_SANITIZE)
  set(pytest -B -m pytest -q -rs -p no:cacheprovider ${PROJECT_SOURCE_DIR}/python/tests)
  add_test(NAME python COMMAND ${MLIRD_PYTHON} ${pytest})
  add_test(NAME python_other COMMAND sh -c
    [[(test -n "$MLIRD_OTHER_PYTHON" || exit 77) && exec "$MLIRD_OTHER_PYTHON" "$@"]] sh ${pytest})
  set_tests_properties(python python_other PROPERTIES TIMEOUT 1500 SKIP_RETURN_CODE 77
    ENVIRONMENT "MLIRD_BUILD=${PROJECT_BINARY_DIR};MLIRD_LLVM_BIN=${MLIRD_LLVM_BIN}")
endif()

if(NOT MLIRD_SANITIZE AND TARGET deps::jemalloc)
  add_subdirectory(bench)
endif()

# An ordinary build has these only for clang-tidy to find their flags.
add_subdirectory(fuzz)
if(NOT MLIRD_SANITIZE)
  add_library(mlird_sanitizer_support OBJECT EXCLUDE_FROM_ALL sanitizers/seams.cc)
endif()

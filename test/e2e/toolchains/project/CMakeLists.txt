# A downstream project: the example in the folder EXAMPLE, and its code linked in other ways.
cmake_minimum_required(VERSION 3.20)
project(downstream LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
foreach(kind RUNTIME LIBRARY)
  set(CMAKE_${kind}_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()

# The example has these two the other way round.
find_package(mlird REQUIRED)
find_package(MLIR REQUIRED CONFIG)
include_directories(SYSTEM ${MLIR_INCLUDE_DIRS})

add_subdirectory(${EXAMPLE} example)

# Gives `target` a function that returns the text in the build folder's TARGET.word, which at
# first is its name. Changing that is an edit which is rebuilt in a moment.
function(add_word target function)
  file(WRITE ${PROJECT_BINARY_DIR}/${target}.word "\"${target}\"")
  target_sources(${target} PRIVATE word.cpp)
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR})
  target_compile_definitions(${target} PRIVATE FUNCTION=${function} WORD_FILE="${target}.word")
endfunction()

add_library(helper SHARED)
add_word(helper LibraryWord)
add_library(stamp OBJECT stamp.cpp)

add_library(stamp_plugin MODULE)
add_word(stamp_plugin OwnWord)
target_link_libraries(stamp_plugin PRIVATE stamp helper MLIR LLVM)

add_library(twin_plugin MODULE twin_plugin.cpp)

# The programs get libMLIR.so only through a library that keeps it private.
add_library(compiler STATIC ${EXAMPLE}/my_opt.cpp)
target_compile_definitions(compiler PRIVATE CALC_WITH_LLVM)
target_link_libraries(compiler PRIVATE calc MLIR LLVM)
foreach(program shared-opt plain-opt)
  add_executable(${program} register_stamp.cpp)
  add_word(${program} OwnWord)
  target_link_libraries(${program} PRIVATE stamp helper compiler)
endforeach()
target_link_libraries(shared-opt PRIVATE mlird::worker)

# The system's linker takes seconds over libMLIR.so. The workers have to get lld by themselves.
foreach(target plain-opt stamp_plugin calc_plugin)
  target_link_options(${target} PRIVATE -fuse-ld=lld -B${LLVM_TOOLS_BINARY_DIR})
endforeach()

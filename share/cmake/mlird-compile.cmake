# mlird_compile(INPUT file...
#   PIPELINE text | PIPELINE_FILE file
#   [OUTPUT file | OUTPUT_DIRECTORY folder] [OUTPUT_VARIABLE name] [TARGET name]
#   [EMIT mlir|bytecode|llvm|bc|asm|obj] [TRIPLE triple] [OPTIMIZE 0..3]
#   [CPU name] [FEATURES feature...]
#   [FLAGS flag...] [SEND path...] [DEPENDS file-or-target...])
#
# Adds a build rule for each input that runs `mlird compile`. find_package(mlird) includes this file.
#
# Inputs, and the files that the pipeline names, are relative to the current source folder, and
# outputs to the current binary folder. OUTPUT_VARIABLE gets the list of outputs, and TARGET makes a
# target that builds them by default.

include_guard(GLOBAL)
cmake_policy(PUSH)
cmake_policy(VERSION 3.20...3.25)

# The programs whose change makes every result stale.
function(_mlird_programs variable)
  get_target_property(client mlird::mlird LOCATION)
  cmake_path(REPLACE_FILENAME client mlird-worker OUTPUT_VARIABLE worker)
  if(NOT EXISTS "${worker}")
    set(worker "")
  endif()
  set(${variable} mlird::mlird ${worker} PARENT_SCOPE)
endfunction()

# Adds the rule for one file. It reads `options` and `dependencies` from mlird_compile().
function(_mlird_add_rule input output)
  # The input's name is part of a result's key in the cache, so it must not hold the checkout's path.
  set(name "${input}")
  cmake_path(IS_PREFIX CMAKE_SOURCE_DIR "${input}" in_sources)
  if(in_sources)
    cmake_path(RELATIVE_PATH name BASE_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  endif()
  if(name MATCHES "^[-@]")
    set(name "./${name}")
  endif()
  cmake_path(GET output PARENT_PATH folder)
  file(MAKE_DIRECTORY "${folder}")

  set(target "${output}")
  cmake_path(IS_PREFIX CMAKE_BINARY_DIR "${output}" in_build)
  if(in_build)
    cmake_path(RELATIVE_PATH target BASE_DIRECTORY "${CMAKE_BINARY_DIR}")
  endif()
  set(comment "Compiling MLIR ${target}")

  # CMake would start itself after each job to rewrite the dependency file, which takes longer than
  # a small job does. Ninja can read the file as it is, given its own name for the output.
  cmake_policy(PUSH)
  if(CMAKE_GENERATOR STREQUAL "Ninja" AND CMAKE_VERSION VERSION_LESS 5)
    if(COMMAND cmake_diagnostic)
      cmake_policy(SET CMP0218 NEW)
      cmake_diagnostic(PUSH)
      cmake_diagnostic(SET CMD_DEPRECATED IGNORE)
      cmake_policy(SET CMP0116 OLD)
      cmake_diagnostic(POP)
    else()
      set(CMAKE_WARN_DEPRECATED OFF)
      cmake_policy(SET CMP0116 OLD)
    endif()
    set(base "${CMAKE_BINARY_DIR}")
  else()
    set(base "${CMAKE_CURRENT_BINARY_DIR}")
    cmake_path(RELATIVE_PATH output BASE_DIRECTORY "${base}" OUTPUT_VARIABLE target)
  endif()
  add_custom_command(OUTPUT "${output}"
    COMMAND mlird::mlird compile "${name}" ${options} -o "${output}"
            --depfile "${output}.d" "--depfile-target=${target}" "--depfile-base=${base}"
    DEPENDS "${input}" ${dependencies}
    DEPFILE "${output}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "${comment}"
    VERBATIM)
  cmake_policy(POP)
endfunction()

function(_mlird_check_arguments)
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "mlird_compile: no keyword takes '${arg_UNPARSED_ARGUMENTS}'")
  endif()
  list(LENGTH arg_INPUT count)
  if(count EQUAL 0)
    message(FATAL_ERROR "mlird_compile: INPUT names no file")
  elseif(DEFINED arg_OUTPUT AND (count GREATER 1 OR DEFINED arg_OUTPUT_DIRECTORY))
    message(FATAL_ERROR "mlird_compile: OUTPUT is for one INPUT; for more, give OUTPUT_DIRECTORY")
  elseif(NOT DEFINED arg_OUTPUT AND "${arg_OUTPUT_DIRECTORY}${arg_OUTPUT_VARIABLE}${arg_TARGET}" STREQUAL "")
    message(FATAL_ERROR "mlird_compile: give OUTPUT, OUTPUT_DIRECTORY, OUTPUT_VARIABLE or TARGET")
  elseif((DEFINED arg_PIPELINE AND DEFINED arg_PIPELINE_FILE)
         OR NOT (DEFINED arg_PIPELINE OR DEFINED arg_PIPELINE_FILE))
    message(FATAL_ERROR "mlird_compile: give either PIPELINE or PIPELINE_FILE")
  elseif(NOT DEFINED extension_${arg_EMIT})
    message(FATAL_ERROR
      "mlird_compile: cannot EMIT '${arg_EMIT}'; the forms are mlir, bytecode, llvm, bc, asm, obj")
  endif()
endfunction()

function(mlird_compile)
  cmake_parse_arguments(PARSE_ARGV 0 arg ""
    "PIPELINE;PIPELINE_FILE;OUTPUT;OUTPUT_DIRECTORY;OUTPUT_VARIABLE;TARGET;EMIT;TRIPLE;CPU;OPTIMIZE"
    "INPUT;FEATURES;FLAGS;SEND;DEPENDS")
  set(extension_mlir .mlir)
  set(extension_bytecode .mlirbc)
  set(extension_llvm .ll)
  set(extension_bc .bc)
  set(extension_asm .s)
  set(extension_obj .o)
  if(NOT DEFINED arg_EMIT)
    set(arg_EMIT mlir)
  endif()
  _mlird_check_arguments()

  _mlird_programs(dependencies)
  list(APPEND dependencies ${arg_DEPENDS})
  # A build tool's command cannot hold a line break, nor a CMake list these others.
  if(arg_PIPELINE MATCHES "[][;\r\n]")
    string(SHA1 digest "${arg_PIPELINE}")
    set(arg_PIPELINE_FILE "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/mlird-${digest}.pipeline")
    if(NOT EXISTS "${arg_PIPELINE_FILE}")
      file(WRITE "${arg_PIPELINE_FILE}" "${arg_PIPELINE}")
    endif()
  endif()
  if(DEFINED arg_PIPELINE_FILE)
    cmake_path(ABSOLUTE_PATH arg_PIPELINE_FILE NORMALIZE)
    list(APPEND dependencies "${arg_PIPELINE_FILE}")
    set(arg_PIPELINE "@${arg_PIPELINE_FILE}")
  endif()
  set(options -p "${arg_PIPELINE}" --emit=${arg_EMIT} ${arg_FLAGS})
  if(DEFINED arg_TRIPLE)
    list(APPEND options "--target=${arg_TRIPLE}")
  endif()
  if(DEFINED arg_CPU)
    list(APPEND options "--cpu=${arg_CPU}")
  endif()
  foreach(feature IN LISTS arg_FEATURES)
    list(APPEND options "--features=${feature}")
  endforeach()
  if(DEFINED arg_OPTIMIZE)
    list(APPEND options "-O${arg_OPTIMIZE}")
  endif()
  foreach(path IN LISTS arg_SEND)
    list(APPEND options "--send=${path}")
  endforeach()

  # Two calls can then compile one input in two ways.
  if(DEFINED arg_OUTPUT_DIRECTORY)
    set(folder "${arg_OUTPUT_DIRECTORY}")
  elseif(DEFINED arg_TARGET)
    set(folder "${arg_TARGET}.mlird")
  else()
    set(folder "${arg_OUTPUT_VARIABLE}.mlird")
  endif()

  set(outputs "")
  foreach(input IN LISTS arg_INPUT)
    cmake_path(ABSOLUTE_PATH input NORMALIZE)
    if(DEFINED arg_OUTPUT)
      set(output "${arg_OUTPUT}")
    else()
      cmake_path(RELATIVE_PATH input OUTPUT_VARIABLE stem)
      cmake_path(REMOVE_EXTENSION stem LAST_ONLY)
      string(REPLACE "../" "__/" stem "${stem}")
      set(output "${folder}/${stem}${extension_${arg_EMIT}}")
    endif()
    cmake_path(ABSOLUTE_PATH output BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)
    _mlird_add_rule("${input}" "${output}")
    list(APPEND outputs "${output}")
  endforeach()

  if(DEFINED arg_TARGET)
    add_custom_target(${arg_TARGET} ALL DEPENDS ${outputs})
  endif()
  if(DEFINED arg_OUTPUT_VARIABLE)
    set(${arg_OUTPUT_VARIABLE} "${outputs}" PARENT_SCOPE)
  endif()
endfunction()

cmake_policy(POP)

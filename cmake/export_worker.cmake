# What find_package(mlird) needs to define mlird::worker: archives of our own code, the source of the
# part that depends on MLIR, and in mlirdWorker.cmake the facts about how the workers here are
# linked. Part of export.cmake.

set(linked)
mlird_collect_links(mlird::worker)

# Of the three archives, only `mlir` depends on MLIR. It and `runtime` hold seams, and are linked whole.
set(mlir_objects)
set(runtime_objects)
set(support_objects)
set(mlir_seams)
set(runtime_seams)
set(folders ${linked})
list(FILTER folders INCLUDE REGEX "^mlird::")
foreach(folder IN LISTS folders)
  get_property(source TARGET ${folder} PROPERTY SOURCE_DIR)
  file(RELATIVE_PATH source ${PROJECT_SOURCE_DIR} ${source})
  if(source STREQUAL worker/runtime)
    set(part runtime)
  elseif(source MATCHES ^worker/)
    set(part mlir)
    list(APPEND worker_folders ${source})
  else()
    set(part support)
  endif()
  list(APPEND ${part}_objects $<TARGET_OBJECTS:${folder}>)
  get_property(options TARGET ${folder} PROPERTY INTERFACE_LINK_OPTIONS)
  list(FILTER options INCLUDE REGEX "--wrap=")
  list(APPEND ${part}_seams ${options})
endforeach()
# lld wraps only a name that it has met, and the probes are linked without MLIR.
list(TRANSFORM mlir_seams REPLACE --wrap= --undefined= OUTPUT_VARIABLE names)
target_link_options(mlird-probes PRIVATE ${runtime_seams} ${mlir_seams} ${names})
list(JOIN mlir_seams "\n    " mlir_seams)
list(JOIN runtime_seams "\n    " runtime_seams)

foreach(part mlir runtime support)
  add_library(mlird_worker_${part} STATIC ${${part}_objects})
  set_target_properties(mlird_worker_${part} PROPERTIES LINKER_LANGUAGE CXX)
  add_dependencies(mlird_worker_${part} mlird_worker)
  add_dependencies(product mlird_worker_${part})
  install(TARGETS mlird_worker_${part} COMPONENT development)
endforeach()

# MLIR and LLVM are the project's choice.
set(worker_libraries ${linked})
list(FILTER worker_libraries INCLUDE REGEX "^/")
list(FILTER worker_libraries EXCLUDE REGEX "/lib(MLIR|LLVM|Polly|z3|xml2)[^/]*$")
list(TRANSFORM worker_libraries REPLACE "^.*/lib([^/]+)\\.(a|so)$" "\\1")
list(JOIN worker_libraries " " worker_libraries)

set(destination ${MLIRD_INSTALL_DATADIR}/source)
install(DIRECTORY lib worker DESTINATION ${destination} COMPONENT development
  FILES_MATCHING PATTERN *.h PATTERN *.map)
list(TRANSFORM worker_folders PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE folders)
install(DIRECTORY ${folders} DESTINATION ${destination}/worker COMPONENT development
  FILES_MATCHING PATTERN *.cc)
install(FILES worker/preload/loaded_probes.cc DESTINATION ${destination}/worker/preload
  COMPONENT development)
install(DIRECTORY ${PROJECT_BINARY_DIR}/proto/mlird/internal DESTINATION ${destination}/mlird
  COMPONENT development FILES_MATCHING PATTERN *.h)

list(JOIN worker_folders " " worker_folders)
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-prog-name=ld.lld OUTPUT_VARIABLE lld
  OUTPUT_STRIP_TRAILING_WHITESPACE)
file(REAL_PATH ${lld} lld)
cmake_path(GET lld PARENT_PATH worker_lld_folder)
mlird_llvm_config(worker_llvm_mode --shared-mode)
foreach(folder . installed)
  configure_file(cmake/mlirdWorker.cmake.in ${PROJECT_BINARY_DIR}/${folder}/mlirdWorker.cmake @ONLY)
endforeach()

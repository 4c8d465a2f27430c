# What find_package(mlird) needs to define mlird::worker: two archives of our own code, and in
# mlirdWorker.cmake the facts about how the workers here are linked. Part of export.cmake.

set(linked)
mlird_collect_links(mlird::worker)

# A folder whose files register themselves or hold seams is linked whole, and the others on demand.
set(whole_objects)
set(support_objects)
set(worker_seams)
set(folders ${linked})
list(FILTER folders INCLUDE REGEX "^mlird::")
foreach(folder IN LISTS folders)
  get_property(options TARGET ${folder} PROPERTY INTERFACE_LINK_OPTIONS)
  if(options MATCHES "--whole-archive|--wrap=")
    list(APPEND whole_objects $<TARGET_OBJECTS:${folder}>)
  else()
    list(APPEND support_objects $<TARGET_OBJECTS:${folder}>)
  endif()
  list(FILTER options INCLUDE REGEX "--wrap=")
  list(APPEND worker_seams ${options})
endforeach()
list(JOIN worker_seams "\n    " worker_seams)

foreach(part whole support)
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

string(REGEX MATCH "^[0-9]+\\.[0-9]+" worker_mlir_release ${llvm_version})
mlird_llvm_config(worker_mlir_has_assertions --assertion-mode)
mlird_llvm_config(worker_llvm_mode --shared-mode)
foreach(folder . installed)
  configure_file(cmake/mlirdWorker.cmake.in ${PROJECT_BINARY_DIR}/${folder}/mlirdWorker.cmake @ONLY)
endforeach()

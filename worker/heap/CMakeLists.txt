mlird_library(heap ALWAYS_LINK PLAIN_HEADERS DEPENDS mlird::runtime)
set_target_properties(mlird_heap PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(FILES $<TARGET_FILE:mlird_heap> TYPE LIB COMPONENT development)
if(NOT MLIRD_JEMALLOC_ARCHIVE)
  set_source_files_properties(fast_heap.cc ready_pages.cc PROPERTIES HEADER_FILE_ONLY ON)
  return()
endif()

# A copy of jemalloc that takes nothing over: malloc.cc decides when it is used. It is started by
# hand, and gets its pages from fast_heap.cc.
set(edits --remove-section=.init_array --wildcard --localize-symbol=_Z[nd]*)
foreach(name malloc calloc realloc free memalign posix_memalign aligned_alloc valloc pvalloc
    malloc_usable_size mallctl malloc_conf mmap munmap)
  list(APPEND edits --redefine-sym=${name}=mlird_jemalloc_${name})
endforeach()
set(jemalloc ${PROJECT_BINARY_DIR}/libmlird_jemalloc.a)
add_custom_command(OUTPUT ${jemalloc} DEPENDS ${MLIRD_JEMALLOC_ARCHIVE}
  COMMAND ${CMAKE_OBJCOPY} ${edits} ${MLIRD_JEMALLOC_ARCHIVE} ${jemalloc} VERBATIM)
add_custom_target(mlird_jemalloc DEPENDS ${jemalloc})

target_link_libraries(mlird_heap PUBLIC ${jemalloc})
add_dependencies(mlird_heap mlird_jemalloc)
install(FILES ${jemalloc} TYPE LIB COMPONENT development)

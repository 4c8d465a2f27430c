# What find_package(mlird) finds, in the build tree and in an installation.

include(CMakePackageConfigHelpers)

# Puts `item`, and after it all that it links, at the front of the list `linked`. So the list is in
# the order that a linker wants.
function(mlird_collect_links item)
  if(item IN_LIST linked)
    return()
  endif()
  if(TARGET ${item})
    get_property(links TARGET ${item} PROPERTY INTERFACE_LINK_LIBRARIES)
    list(REVERSE links)
    foreach(link IN LISTS links)
      mlird_collect_links(${link})
    endforeach()
  endif()
  set(linked ${item} ${linked} PARENT_SCOPE)
endfunction()

# The folders behind the client library become one archive, so that they are no part of the API.
# Other people's libraries are passed on by name: a user who links gRPC too then has one copy of it.
set(linked)
mlird_collect_links(mlird::compare)  # It links mlird::client_library.
set(objects ${linked})
list(FILTER objects INCLUDE REGEX "^mlird::")
list(TRANSFORM objects REPLACE ".+" "$<TARGET_OBJECTS:\\0>")
add_library(mlird_client STATIC ${objects})
set_target_properties(mlird_client PROPERTIES LINKER_LANGUAGE CXX)
add_dependencies(mlird_client mlird_compare)
add_dependencies(product mlird_client)

set(needed_libraries ${linked})
list(FILTER needed_libraries INCLUDE REGEX "^/")
list(TRANSFORM needed_libraries REPLACE "^.*/lib([^/]+)\\.(a|so)$" "\\1")
list(JOIN needed_libraries " " needed_libraries)
# They are looked for there first, since the system may have other versions.
cmake_path(GET MLIRD_LIBRARY_protobuf PARENT_PATH library_folder)

if(TARGET mlird::worker)
  include(cmake/export_worker.cmake)
endif()

# Writes `folder`/mlirdConfig.cmake, which is for `destination` under `prefix`. The other arguments
# are folders, absolute or under `prefix`.
function(mlird_write_config folder prefix destination bin lib include generated share source)
  configure_package_config_file(cmake/mlirdConfig.cmake.in ${folder}/mlirdConfig.cmake
    INSTALL_PREFIX ${prefix} INSTALL_DESTINATION ${destination}
    PATH_VARS bin lib include generated share source NO_SET_AND_CHECK_MACRO)
  write_basic_package_version_file(${folder}/mlirdConfigVersion.cmake
    COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
endfunction()

mlird_write_config(${PROJECT_BINARY_DIR} ${PROJECT_BINARY_DIR} .
  bin . ${PROJECT_SOURCE_DIR}/include proto ${PROJECT_SOURCE_DIR}/share ${PROJECT_SOURCE_DIR})

# Not under the architecture's own lib folder, where a project without a compiler does not look.
set(destination lib/cmake/mlird)
mlird_write_config(${PROJECT_BINARY_DIR}/installed ${CMAKE_INSTALL_PREFIX} ${destination}
  ${CMAKE_INSTALL_BINDIR} ${CMAKE_INSTALL_LIBDIR} ${CMAKE_INSTALL_INCLUDEDIR}
  ${CMAKE_INSTALL_INCLUDEDIR} ${MLIRD_INSTALL_DATADIR} ${MLIRD_INSTALL_DATADIR}/source)
install(DIRECTORY ${PROJECT_BINARY_DIR}/installed/ DESTINATION ${destination} COMPONENT client)

install(TARGETS mlird_client COMPONENT development)
install(DIRECTORY include/mlird TYPE INCLUDE COMPONENT development)
install(DIRECTORY ${PROJECT_BINARY_DIR}/proto/mlird/v1 DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/mlird
  COMPONENT development FILES_MATCHING PATTERN *.h)

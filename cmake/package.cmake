# The Debian package: `cpack --config build/CPackConfig.cmake -B FOLDER`.

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
# The default's address is of a domain that is reserved for having no mail.
set(MLIRD_PACKAGE_MAINTAINER "The mlird project <packages@mlird.invalid>"
  CACHE STRING "Who answers for the Debian package, as NAME <ADDRESS>")
set(CPACK_PACKAGE_CONTACT "${MLIRD_PACKAGE_MAINTAINER}")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# xz would take many minutes over the workers.
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
# What a program that links the client library needs.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libgrpc++-dev, libprotobuf-dev, libabsl-dev, libc-ares-dev, \
libre2-dev, libssl-dev, libxxhash-dev, libzstd-dev, zlib1g-dev")

if(MLIRD_CLIENT_ONLY)
  set(CPACK_PACKAGE_NAME mlird-client)
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "clients of a compilation service for MLIR")
  set(CPACK_PACKAGE_DESCRIPTION "The mlird command, drop-ins for mlir-opt and mlir-translate, and a
C++ library. They send their jobs to the server that MLIRD_SERVER names.")
else()
  set(CPACK_PACKAGE_NAME mlird)
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "compilation service for MLIR")
  set(CPACK_PACKAGE_DESCRIPTION "A server that runs MLIR pass pipelines, each in a process of its own,
with the mlird command, drop-ins for mlir-opt and mlir-translate, and a C++ library.")
  # For a program that links mlird::worker.
  string(APPEND CPACK_DEBIAN_PACKAGE_SUGGESTS ", libmlir-22-dev, lld-22, libseccomp-dev")
  # Only the workers for plugins and for running programs need MLIR's libraries. CPack has no
  # setting for dpkg-shlibdeps's flags.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libmlir-22)
  set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_BINARY_DIR}/package-settings.cmake)
  file(CONFIGURE OUTPUT ${CPACK_PROJECT_CONFIG_FILE}
    CONTENT "set(SHLIBDEPS_EXECUTABLE dpkg-shlibdeps -xlibmlir-22 -xlibllvm22)\n")
endif()

# Debian wants it compressed, under the package's own name.
configure_file(cmake/changelog.in changelog @ONLY)
execute_process(COMMAND gzip -9 --no-name --stdout changelog OUTPUT_FILE changelog.gz
  WORKING_DIRECTORY ${PROJECT_BINARY_DIR} COMMAND_ERROR_IS_FATAL ANY)
set(folder ${CMAKE_INSTALL_DATAROOTDIR}/doc/${CPACK_PACKAGE_NAME})
install(FILES ${PROJECT_BINARY_DIR}/changelog.gz DESTINATION ${folder} COMPONENT client)

# The two packages hold the same clients, so either takes the other's place.
foreach(field PROVIDES CONFLICTS REPLACES)
  set(CPACK_DEBIAN_PACKAGE_${field} mlird-client)
endforeach()

include(CPack)

# What `cmake --install` copies, as the components `client` and `server`. export.cmake adds the
# component `development`.

include(GNUInstallDirs)
set(MLIRD_INSTALL_DATADIR ${CMAKE_INSTALL_DATADIR}/mlird)

# Has the build write the manual pages of `program` from its --help, into `manuals`/PROGRAM.
set(manuals ${PROJECT_BINARY_DIR}/manuals)
function(mlird_manuals program component)
  set(script ${PROJECT_SOURCE_DIR}/cmake/write_manuals.cmake)
  set(folder ${manuals}/${program})
  file(GLOB pages CONFIGURE_DEPENDS docs/man/${component}/*.1)
  add_custom_command(OUTPUT ${folder}/man1/${program}.1.gz
    COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:${program}> -DVERSION=${PROJECT_VERSION}
      "-DWRITTEN_PAGES=${pages}" -DFOLDER=${folder} -P ${script}
    DEPENDS ${program} ${script} ${pages}
    COMMENT "Writing the manual pages of ${program}" VERBATIM)
  add_custom_target(${program}-manuals ALL DEPENDS ${folder}/man1/${program}.1.gz)
  add_dependencies(product ${program}-manuals)
  install(DIRECTORY ${folder}/man1 TYPE MAN COMPONENT ${component})
endfunction()

install(TARGETS mlird mlird-opt mlird-translate mlird-runner COMPONENT client)
mlird_manuals(mlird client)
install(DIRECTORY share/ examples DESTINATION ${MLIRD_INSTALL_DATADIR} USE_SOURCE_PERMISSIONS
  COMPONENT client PATTERN __pycache__ EXCLUDE PATTERN build EXCLUDE PATTERN bazel-* EXCLUDE)
install(DIRECTORY proto/mlird/v1 DESTINATION ${MLIRD_INSTALL_DATADIR}/proto/mlird COMPONENT client)
install(DIRECTORY docs/ TYPE DOC COMPONENT client PATTERN man EXCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright COMPONENT client)

set(completions ${PROJECT_BINARY_DIR}/completions)
file(MAKE_DIRECTORY ${completions})
add_custom_command(OUTPUT ${completions}/mlird ${completions}/_mlird
  COMMAND mlird completion bash > mlird
  COMMAND mlird completion zsh > _mlird
  DEPENDS mlird WORKING_DIRECTORY ${completions} COMMENT "Writing the shells' completions" VERBATIM)
add_custom_target(mlird-completions ALL DEPENDS ${completions}/mlird ${completions}/_mlird)
add_dependencies(product mlird-completions)
install(FILES ${completions}/mlird
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT client)
# Debian's zsh looks in another folder under /usr, and the prefix is known only when installing.
string(CONFIGURE [[
  set(folder "@CMAKE_INSTALL_DATADIR@/zsh/site-functions")
  if(CMAKE_INSTALL_PREFIX MATCHES "(^|/)usr$" AND EXISTS /etc/debian_version)
    set(folder "@CMAKE_INSTALL_DATADIR@/zsh/vendor-completions")
  endif()
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  file(INSTALL "@completions@/_mlird" DESTINATION "${folder}")]] code @ONLY)
install(CODE "${code}" COMPONENT client)

if(MLIRD_CLIENT_ONLY)
  return()
endif()

# The programs find each other in their own folder. The workers go as plain files, which --strip
# leaves alone: a crash report takes its function names from their symbol tables.
install(TARGETS mlird-server COMPONENT server)
set(workers mlird-worker mlird-translate-worker mlird-shared-worker mlird-runner-worker)
list(TRANSFORM workers PREPEND ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/)
install(PROGRAMS ${workers} worker/preload/mlird-build-probes TYPE BIN COMPONENT server)
# The server looks for these by its own path, whatever the system calls its folder of libraries.
cmake_path(SET libraries NORMALIZE ${CMAKE_INSTALL_BINDIR}/../lib/mlird)
install(FILES ${PROJECT_BINARY_DIR}/lib/mlird/libmlird-preload.so
  ${PROJECT_BINARY_DIR}/lib/mlird/libmlird-fork-server.so ${PROJECT_BINARY_DIR}/lib/mlird/stock-folder
  ${PROJECT_BINARY_DIR}/lib/mlird/libmlird-probes-${MLIRD_MLIR_RELEASE}.so DESTINATION ${libraries} COMPONENT server)
mlird_manuals(mlird-server server)

# systemd looks for units under /usr and /usr/local, and for a program without a path in both.
file(READ examples/mlird.service unit)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS examples/mlird.service)
string(REPLACE /usr/local/bin/ "" unit "${unit}")
file(CONFIGURE OUTPUT mlird.service CONTENT "@unit@" @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/mlird.service DESTINATION lib/systemd/system COMPONENT server)

# The two libraries through which a program is served as it is.
set(folder ${PROJECT_BINARY_DIR}/lib/mlird)
get_directory_property(options LINK_OPTIONS)
list(REMOVE_ITEM options -no-pie -static-libstdc++)
set_directory_properties(PROPERTIES LINK_OPTIONS "${options};LINKER:-z,now;LINKER:--build-id=sha1")

add_library(mlird-preload MODULE preload.cc)

# Debian's archives of protobuf and abseil cannot go into a shared library, so the folders come as
# bare objects, and those two as shared libraries.
add_library(mlird-fork-server MODULE fork_server.cc input_seams.cc signal_seams.cc)
mlird_use_headers(mlird-fork-server common)
add_dependencies(mlird-fork-server mlird_runtime)
add_library(mlird_fork_server_seams INTERFACE)
mlird_wrap_seams(mlird_fork_server_seams)
find_library(MLIRD_SHARED_PROTOBUF libprotobuf.so REQUIRED)
string(REGEX REPLACE "absl_base.*" "absl_*.so" pattern ${MLIRD_LIBRARY_absl})
file(GLOB shared_absl ${pattern})
target_link_libraries(mlird-fork-server PRIVATE mlird_fork_server_seams ${MLIRD_SHARED_PROTOBUF} ${shared_absl}
  deps::seccomp)
target_include_directories(mlird-fork-server SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/proto)
foreach(part mlird::runtime mlird::pipeline mlird::job mlird::wire mlird::base mlird::messages)
  target_link_libraries(mlird-fork-server PRIVATE $<TARGET_FILE:${part}>)
endforeach()
target_link_options(mlird-fork-server PRIVATE $<TARGET_PROPERTY:mlird_runtime,INTERFACE_LINK_OPTIONS>
  LINKER:--exclude-libs=ALL LINKER:-z,defs
  "LINKER:--whole-archive,$<TARGET_FILE:mlird_runtime>,--no-whole-archive")

set_target_properties(mlird-preload mlird-fork-server PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})

# The libraries through which a program is served that was not linked with mlird.
set(folder ${PROJECT_BINARY_DIR}/lib/mlird)
get_directory_property(options LINK_OPTIONS)
list(REMOVE_ITEM options -no-pie -static-libstdc++)
set_directory_properties(PROPERTIES LINK_OPTIONS "${options};LINKER:-z,now;LINKER:--build-id=sha1")

add_library(mlird-preload MODULE preload.cc)

# Debian's archives of protobuf and abseil cannot go into a shared library, so the folders come as
# bare objects, and those two as shared libraries.
add_library(mlird-fork-server MODULE fork_server.cc dump_seams.cc input_seams.cc outline.cc signal_seams.cc)
mlird_use_headers(mlird-fork-server common)
add_dependencies(mlird-fork-server mlird_runtime)
add_library(mlird_fork_server_seams INTERFACE)
mlird_wrap_seams(mlird_fork_server_seams)
find_library(MLIRD_SHARED_PROTOBUF libprotobuf.so REQUIRED)
find_library(MLIRD_SHARED_XXHASH libxxhash.so REQUIRED)
find_library(MLIRD_SHARED_ZSTD libzstd.so REQUIRED)
string(REGEX REPLACE "absl_base.*" "absl_*.so" pattern ${MLIRD_LIBRARY_absl})
file(GLOB shared_absl ${pattern})
set(shared_protobuf ${MLIRD_SHARED_PROTOBUF} ${protobuf_parts} ${shared_absl})
target_link_libraries(mlird-fork-server PRIVATE mlird_fork_server_seams ${shared_protobuf}
  ${MLIRD_SHARED_XXHASH} ${MLIRD_SHARED_ZSTD} deps::seccomp)
target_include_directories(mlird-fork-server SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/proto)
foreach(part mlird::runtime mlird::pipeline mlird::job mlird::wire mlird::base mlird::messages)
  target_link_libraries(mlird-fork-server PRIVATE $<TARGET_FILE:${part}>)
endforeach()
target_link_options(mlird-fork-server PRIVATE $<TARGET_PROPERTY:mlird_runtime,INTERFACE_LINK_OPTIONS>
  LINKER:--exclude-libs=ALL LINKER:-z,defs
  "LINKER:--whole-archive,$<TARGET_FILE:mlird_runtime>,--no-whole-archive")

# mlird::worker as a library. It takes MLIR and LLVM from the program that it is loaded into, and is
# named after their release.
add_library(mlird-probes MODULE loaded_probes.cc)
set_target_properties(mlird-probes PROPERTIES OUTPUT_NAME mlird-probes-${MLIRD_MLIR_RELEASE})
mlird_use_headers(mlird-probes mlir)
add_dependencies(mlird-probes mlird::worker)
target_include_directories(mlird-probes SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/proto)
target_link_libraries(mlird-probes PRIVATE deps::mlir_headers
  -Wl,--whole-archive mlird_worker_mlir mlird_worker_runtime -Wl,--no-whole-archive mlird_worker_support
  ${shared_protobuf} -lxxhash -lzstd deps::seccomp)
target_link_options(mlird-probes PRIVATE LINKER:--defsym=main=0
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_property(TARGET mlird-probes PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
configure_file(mlird-build-probes ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/mlird-build-probes COPYONLY)

set_target_properties(mlird-preload mlird-fork-server mlird-probes PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})

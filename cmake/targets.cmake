# One target per folder, made of the folder's sources.

# Defines mlird_NAME, also known as mlird::NAME. ALWAYS_LINK is for a folder whose files register
# themselves, and so are not referred to by anything. PLAIN_HEADERS is for one that has no use for
# precompiled headers.
function(mlird_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "ALWAYS_LINK;PLAIN_HEADERS" "" "DEPENDS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "[/_]main\\.cc$")
  add_library(mlird_${name} STATIC ${sources})
  target_link_libraries(mlird_${name} PUBLIC ${arg_DEPENDS})
  if("${arg_DEPENDS}" MATCHES "deps::mlir|mlird::probes")
    mlird_use_headers(mlird_${name} mlir)
  elseif("${arg_DEPENDS}" MATCHES "mlird::services")
    mlird_use_headers(mlird_${name} grpc)
  elseif(NOT arg_PLAIN_HEADERS)
    mlird_use_headers(mlird_${name} common)
  endif()
  add_library(mlird::${name} ALIAS mlird_${name})
  if(arg_ALWAYS_LINK)
    target_link_options(mlird_${name} INTERFACE
      "LINKER:--whole-archive,$<TARGET_FILE:mlird_${name}>,--no-whole-archive")
  endif()
endfunction()

# Passes --wrap to the linker for each seam (lib/base/seam.h) in the *seams.cc files of the current
# folder, or of the one that follows `target`.
function(mlird_wrap_seams target)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ./${ARGN}/*seams.cc)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  foreach(file IN LISTS files)
    file(READ ${file} text)
    string(REGEX REPLACE "\"[ \n]+\"" "" text "${text}")  # clang-format splits long literals.
    string(REGEX MATCHALL "(MLIRD_(WRAP|SEAM)\\([^\"]*\"|\"_Z)[A-Za-z0-9_]+\"" seams "${text}")
    list(TRANSFORM seams REPLACE "^[^\"]*\"(.*)\"$" "LINKER:--wrap=\\1")
    list(REMOVE_DUPLICATES seams)
    target_link_options(${target} INTERFACE ${seams})
  endforeach()
endfunction()

# Adds each folder below the current one that has a CMakeLists.txt.
function(mlird_add_folders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

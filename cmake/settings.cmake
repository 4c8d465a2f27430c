# Compiler and linker settings for every target.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_DEPEND=1 CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  set(warnings -Wthread-safety -Wno-missing-designated-field-initializers)
else()
  set(warnings -Wno-missing-field-initializers)
endif()
add_compile_options(
  -Wall -Wextra ${warnings}
  -fno-exceptions -ffunction-sections -fdata-sections
  # Parts of the worker also go into a shared library, whose signal handlers read thread-locals.
  -fPIC -fno-semantic-interposition -ftls-model=initial-exec
  $<$<BOOL:${MLIRD_WERROR}>:-Werror>)

if(MLIRD_CLIENT_ONLY)
  # Unlike lld, the system's linker may search each archive only once, and ours are in no order.
  add_link_options(-Wl,--start-group)
  string(APPEND CMAKE_CXX_STANDARD_LIBRARIES " -Wl,--end-group")
else()
  add_link_options(-fuse-ld=lld)
endif()
# Loading shared libraries and relocating would take longer than a small job does.
add_link_options(-no-pie -Wl,--gc-sections -Wl,--as-needed)

include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

mlird_library(trace DEPENDS mlird::client_library mlird::render deps::zstd deps::zlib deps::json)

# Each file of the trace page becomes a string literal, for page.cc to include.
foreach(name page.html page.css page.js)
  set(path ${CMAKE_CURRENT_SOURCE_DIR}/page/${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT [[R"embedded(@text@)embedded"]] @ONLY)
endforeach()
set_source_files_properties(page.cc PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

mlird_library(trace DEPENDS mlird::client_library mlird::render deps::zstd deps::zlib deps::json)

# The trace page becomes string literals, for page.cc to include. A page in one file cannot import,
# so the script's modules are joined into one, each after those that it imports.
function(mlird_embed output)
  set(text)
  foreach(name ${ARGN})
    set(path ${CMAKE_CURRENT_SOURCE_DIR}/page/${name})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} part)
    string(REGEX REPLACE "\nimport [^;]*;" "" part "${part}")
    string(APPEND text "${part}")
  endforeach()
  file(CONFIGURE OUTPUT embedded/${output}.inc CONTENT [[R"embedded(@text@)embedded"]] @ONLY)
endfunction()
mlird_embed(page.html page.html)
mlird_embed(page.css page.css)
mlird_embed(script dom.js data.js address.js virtual_list.js highlight.js diff.js panes.js find.js
  lineage.js lineage_panel.js tree.js chart.js report.js viewer.js keys.js main.js)
set_source_files_properties(page.cc PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

mlird_library(explain DEPENDS mlird::crashes)

# The rules become a string literal, for rules.cc to include.
set(rules ${CMAKE_CURRENT_SOURCE_DIR}/lower/rules.textproto)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${rules})
file(READ ${rules} text)
file(CONFIGURE OUTPUT embedded/rules.textproto.inc CONTENT [[R"embedded(@text@)embedded"]] @ONLY)
set_source_files_properties(lower/rules.cc PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

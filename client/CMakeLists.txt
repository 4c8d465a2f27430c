mlird_library(commands ALWAYS_LINK DEPENDS mlird::client_library deps::zstd deps::dtl deps::json)
add_executable(mlird main.cc)
target_link_libraries(mlird PRIVATE mlird::commands)

foreach(tool opt translate)
  add_executable(mlird-${tool} drop_in_main.cc)
  target_compile_definitions(mlird-${tool} PRIVATE MLIRD_STOCK_TOOL="mlir-${tool}")
  target_link_libraries(mlird-${tool} PRIVATE mlird::client_library)
endforeach()

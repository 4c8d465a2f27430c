mlird_library(scheduler DEPENDS mlird::cache mlird::pipeline deps::re2)
set_source_files_properties(programs.cc PROPERTIES
  COMPILE_DEFINITIONS MLIRD_STOCK_FOLDER="${MLIRD_STOCK_FOLDER}")

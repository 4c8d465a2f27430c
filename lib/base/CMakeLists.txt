mlird_library(base PLAIN_HEADERS DEPENDS deps::absl deps::cli11)
# CLI11 reports by throwing, and is slow to optimize.
set_source_files_properties(flags.cc PROPERTIES COMPILE_OPTIONS "-fexceptions;-O1")
set_source_files_properties(installation.cc PROPERTIES
  COMPILE_DEFINITIONS MLIRD_VERSION="${PROJECT_VERSION}")

mlird_library(test_support PLAIN_HEADERS DEPENDS mlird::client_library deps::json)
set_source_files_properties(programs.cc PROPERTIES COMPILE_DEFINITIONS
  "MLIRD_LLVM_BIN=\"${MLIRD_LLVM_BIN}\";MLIRD_SOURCE_FOLDER=\"${PROJECT_SOURCE_DIR}\"")
set_source_files_properties(system.cc PROPERTIES
  COMPILE_DEFINITIONS MLIRD_HAS_JEMALLOC=$<IF:$<BOOL:${MLIRD_JEMALLOC_ARCHIVE}>,true,false>)

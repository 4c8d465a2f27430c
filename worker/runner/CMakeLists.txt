mlird_library(runner ALWAYS_LINK DEPENDS mlird::worker deps::mlir_headers)
target_compile_definitions(mlird_runner PRIVATE MLIRD_LLVM_LIB="${MLIRD_LLVM_LIB}"
  MLIRD_MLIR_RELEASE="${MLIRD_MLIR_RELEASE}")

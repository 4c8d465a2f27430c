mlird_library(mlir_abi ALWAYS_LINK DEPENDS mlird::runtime deps::mlir_headers)
target_compile_definitions(mlird_mlir_abi PRIVATE MLIRD_CHECK_SEAMS)
mlird_wrap_seams(mlird_mlir_abi)

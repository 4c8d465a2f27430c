mlird_library(mlir_abi ALWAYS_LINK DEPENDS mlird::runtime deps::mlir_headers)
mlird_wrap_seams(mlird_mlir_abi)

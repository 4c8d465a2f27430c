mlird_library(check DEPENDS mlird::mlir_abi deps::mlir_headers)

mlird_library(edit DEPENDS mlird::mlir_abi deps::mlir_headers)

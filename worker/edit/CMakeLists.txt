mlird_library(edit DEPENDS mlird::runtime deps::mlir_headers)

mlird_library(check DEPENDS mlird::probes deps::mlir_headers)

mlird_library(probes DEPENDS
  mlird::mlir_abi mlird::report deps::mlir_headers deps::zstd deps::xxhash)

mlird_library(probes ALWAYS_LINK DEPENDS
  mlird::report mlird::runtime deps::mlir_headers deps::zstd deps::xxhash)
mlird_wrap_seams(mlird_probes)

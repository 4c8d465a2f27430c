mlird_library(probe ALWAYS_LINK DEPENDS mlird::zygote mlird::pipeline deps::mlir_headers deps::zstd deps::xxhash)
mlird_wrap_seams(mlird_probe)

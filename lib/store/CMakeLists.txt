mlird_library(store DEPENDS mlird::job deps::sqlite deps::xxhash deps::zstd)

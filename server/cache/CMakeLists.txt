mlird_library(cache DEPENDS mlird::job deps::crypto deps::hiredis deps::xxhash deps::zstd)

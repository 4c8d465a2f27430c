mlird_library(cache DEPENDS mlird::chunks mlird::job
  deps::hiredis deps::xxhash deps::zstd)

mlird_library(crashes DEPENDS
  mlird::engine mlird::pipeline mlird::report deps::re2 deps::sqlite deps::xxhash deps::zstd)

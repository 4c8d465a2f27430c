mlird_library(triage DEPENDS mlird::scheduler deps::re2 deps::xxhash)

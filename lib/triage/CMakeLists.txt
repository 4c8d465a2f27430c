mlird_library(triage DEPENDS mlird::pipeline mlird::scheduler deps::re2 deps::xxhash)

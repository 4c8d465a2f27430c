mlird_library(reduce DEPENDS mlird::triage mlird::pipeline deps::re2 deps::xxhash)

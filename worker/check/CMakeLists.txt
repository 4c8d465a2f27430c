mlird_library(check ALWAYS_LINK DEPENDS mlird::probes)

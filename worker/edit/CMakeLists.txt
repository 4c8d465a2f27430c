mlird_library(edit ALWAYS_LINK DEPENDS mlird::probes)

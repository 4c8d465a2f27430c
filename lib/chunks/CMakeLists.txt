mlird_library(chunks DEPENDS mlird::wire deps::crypto)

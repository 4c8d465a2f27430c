mlird_library(job DEPENDS mlird::wire)

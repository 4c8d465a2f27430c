mlird_library(explain DEPENDS mlird::crashes)

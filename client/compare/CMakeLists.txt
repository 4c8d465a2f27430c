mlird_library(compare DEPENDS mlird::trace)

mlird_library(engine DEPENDS mlird::scheduler)

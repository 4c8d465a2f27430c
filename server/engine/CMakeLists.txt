mlird_library(engine DEPENDS mlird::cache mlird::scheduler)

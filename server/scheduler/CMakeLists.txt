mlird_library(scheduler DEPENDS mlird::cache mlird::pipeline deps::re2)

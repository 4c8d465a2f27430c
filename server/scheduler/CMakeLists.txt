mlird_library(scheduler DEPENDS mlird::job mlird::pipeline deps::re2)

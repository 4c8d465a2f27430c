mlird_library(scheduler DEPENDS mlird::job)

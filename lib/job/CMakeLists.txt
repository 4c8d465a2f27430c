mlird_library(job DEPENDS mlird::pipeline mlird::wire)

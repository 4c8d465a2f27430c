mlird_library(report DEPENDS mlird::wire)

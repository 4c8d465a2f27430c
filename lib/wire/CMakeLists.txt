mlird_library(wire DEPENDS mlird::base mlird::messages)

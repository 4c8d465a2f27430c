mlird_library(flags DEPENDS mlird::client_library mlird::render)

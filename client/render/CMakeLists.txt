mlird_library(render DEPENDS mlird::job mlird::report deps::json)

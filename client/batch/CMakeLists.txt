mlird_library(batch DEPENDS mlird::flags deps::json)

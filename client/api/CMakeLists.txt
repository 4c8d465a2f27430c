mlird_library(client_library DEPENDS mlird::job mlird::services)

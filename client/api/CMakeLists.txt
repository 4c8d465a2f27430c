mlird_library(client_library DEPENDS mlird::chunks mlird::job mlird::services)

mlird_library(client_library DEPENDS mlird::chunks mlird::job mlird::report mlird::services)

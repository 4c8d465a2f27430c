mlird_library(rpc DEPENDS mlird::explain mlird::services)

mlird_library(rpc ALWAYS_LINK DEPENDS mlird::explain mlird::services)

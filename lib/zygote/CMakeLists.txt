mlird_library(zygote DEPENDS mlird::wire mlird::sandbox)

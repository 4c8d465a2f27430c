mlird_library(zygote DEPENDS mlird::wire mlird::sandbox mlird::pipeline)
mlird_wrap_seams(mlird_zygote)

mlird_library(zygote DEPENDS mlird::job mlird::sandbox mlird::pipeline)
mlird_wrap_seams(mlird_zygote)

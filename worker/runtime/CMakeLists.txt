mlird_library(runtime DEPENDS mlird::job mlird::pipeline deps::seccomp)
mlird_wrap_seams(mlird_runtime)

mlird_library(sandbox DEPENDS mlird::base deps::seccomp)
mlird_wrap_seams(mlird_sandbox)

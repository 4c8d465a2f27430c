mlird_library(sandbox PLAIN_HEADERS DEPENDS mlird::base deps::seccomp)
mlird_wrap_seams(mlird_sandbox)

mlird_library(bazel DEPENDS mlird::flags)

mlird_library(pipeline)

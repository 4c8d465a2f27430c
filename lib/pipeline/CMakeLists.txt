mlird_library(pipeline PLAIN_HEADERS)

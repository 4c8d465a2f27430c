# Linking mlird::worker into a program whose main calls MlirOptMain makes a worker of it.
mlird_library(worker ALWAYS_LINK DEPENDS mlird::check mlird::edit mlird::probes)
mlird_wrap_seams(mlird_worker)

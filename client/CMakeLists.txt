mlird_add_folders()

add_executable(mlird main.cc)
target_link_libraries(mlird PRIVATE mlird::bazel mlird::commands)

mlird_add_folders()

add_executable(mlird-server main.cc run_server.cc)
target_link_libraries(mlird-server PRIVATE mlird::net)

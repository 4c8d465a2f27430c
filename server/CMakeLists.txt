mlird_library(server ALWAYS_LINK DEPENDS
  mlird::cache mlird::explain mlird::reduce mlird::scheduler mlird::store mlird::triage
  mlird::services deps::grpc_reflection deps::prometheus)

add_executable(mlird-server main.cc)
target_link_libraries(mlird-server PRIVATE mlird::server)

# Its libraries are whichever of these folders there are.
set(depends mlird::cache mlird::scheduler mlird::services deps::grpc_reflection deps::prometheus)
foreach(folder triage store reduce trace explain)
  if(TARGET mlird_${folder})
    list(APPEND depends mlird::${folder})
  endif()
endforeach()
mlird_library(server ALWAYS_LINK DEPENDS ${depends})

add_executable(mlird-server main.cc)
target_link_libraries(mlird-server PRIVATE mlird::server)

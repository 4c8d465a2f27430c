# Two targets: the messages, which the worker links too, and the gRPC services.

file(GLOB_RECURSE protos CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.proto)
set(out ${CMAKE_CURRENT_BINARY_DIR})
foreach(proto IN LISTS protos)
  string(REGEX REPLACE "\\.proto$" "" stem ${out}/${proto})
  set(outputs ${stem}.pb.cc ${stem}.pb.h)
  set(flags --cpp_out=${out})
  list(APPEND message_sources ${stem}.pb.cc)
  if(proto MATCHES "_service\\.proto$")
    list(APPEND outputs ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
    list(APPEND flags --grpc_out=${out} --plugin=protoc-gen-grpc=${MLIRD_GRPC_PLUGIN})
    list(APPEND service_sources ${stem}.grpc.pb.cc)
  endif()
  add_custom_command(OUTPUT ${outputs}
    COMMAND ${MLIRD_PROTOC} -I ${CMAKE_CURRENT_SOURCE_DIR} ${flags} ${proto}
    DEPENDS ${proto} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)
endforeach()

add_library(mlird_messages STATIC ${message_sources})
target_include_directories(mlird_messages SYSTEM PUBLIC ${out})
target_link_libraries(mlird_messages PUBLIC deps::protobuf)
target_compile_options(mlird_messages PRIVATE -w)
mlird_use_headers(mlird_messages common)
add_library(mlird::messages ALIAS mlird_messages)

add_library(mlird_services STATIC ${service_sources})
target_link_libraries(mlird_services PUBLIC mlird::messages deps::grpc)
target_compile_options(mlird_services PRIVATE -w -O0)
add_library(mlird::services ALIAS mlird_services)

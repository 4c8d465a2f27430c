mlird_library(net DEPENDS
  mlird::rpc mlird::services deps::crypto deps::grpc_reflection deps::prometheus)

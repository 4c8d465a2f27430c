mlird_library(net DEPENDS
  mlird::rpc mlird::services deps::crypto deps::event deps::grpc_reflection deps::prometheus)

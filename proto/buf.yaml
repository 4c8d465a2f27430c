version: v2
lint:
  use: [STANDARD]
  ignore: [mlird/internal, grpc]
breaking:
  use: [FILE]
  ignore: [mlird/internal]

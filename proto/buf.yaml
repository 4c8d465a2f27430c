version: v2
lint:
  use: [STANDARD]
  ignore: [mlird/internal, grpc]

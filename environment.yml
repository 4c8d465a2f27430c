# All that scripts/run and scripts/test need, where Debian's packages are not to be had.
# scripts/common.sh reads the dependencies, one a line.
name: mlird
channels:
  - conda-forge
dependencies:
  # gRPC's version decides those of protobuf and Abseil.
  - mlir=21.1
  - llvmdev=21.1
  - clangxx=21.1
  - gxx=15
  - sysroot_linux-64=2.34
  - lld
  - cmake
  - ninja
  - ccache
  - libgrpc=1.83
  - libprotobuf
  - libabseil
  - cli11
  - libevent
  - libffi
  - libhiredis
  - libseccomp
  - libsqlite
  - libxml2-devel
  - nlohmann_json
  - openssl
  - prometheus-cpp
  - re2
  - xxhash
  - zlib
  - zstd
  # For the tests.
  - gtest
  - gmock
  - curl
  - lit
  - make
  - patch
  - redis-server
  - python
  - grpcio
  - protobuf
  - numpy
  - pytest
  - pip
  - setuptools
  - python-build
  - mcp
  - git

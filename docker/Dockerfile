# From the top of the project: docker build -f docker/Dockerfile -t mlird .

# Any Debian 12 with the security suite, which has LLVM 22.
ARG BASE=debian:12-slim

FROM ${BASE} AS toolchain
SHELL ["/bin/bash", "-euo", "pipefail", "-c"]
WORKDIR /src
COPY scripts/common.sh scripts/
RUN . scripts/common.sh && install_packages "${product_packages[@]}" "${packaging_packages[@]}"

FROM toolchain AS build
SHELL ["/bin/bash", "-euo", "pipefail", "-c"]
# The locale is part of ccache's key, and this is the usual one of a cache mounted from outside.
ENV LANG=C.UTF-8
# So is the path of the sources.
ARG SOURCE=/src
ARG CMAKE_FLAGS=
WORKDIR ${SOURCE}
COPY . .
RUN . scripts/common.sh && configure build ${CMAKE_FLAGS} && build build product && \
    cpack --config build/CPackConfig.cmake -D CPACK_DEBIAN_COMPRESSION_TYPE=none -B build/package && \
    mkdir /package && mv build/package/*.deb /package/ && rm -r build
# Unpacked here, since a copy of the package would stay in the image's layers. Nobody links a
# program in the image.
RUN dpkg-deb --extract /package/*.deb /unpacked && dpkg-deb --field /package/*.deb Depends >/depends && \
    rm -r /unpacked/usr/include /unpacked/usr/lib/libmlird_*.a

FROM ${BASE}
COPY --from=build /depends /tmp/
RUN apt-get update -qq && \
    DEBIAN_FRONTEND=noninteractive apt-get satisfy -y -qq --no-install-recommends "$(cat /tmp/depends)" && \
    rm -rf /tmp/depends /var/lib/apt/lists/* /var/cache/apt/* && \
    useradd --uid 10001 --user-group --home-dir /var/lib/mlird --shell /usr/sbin/nologin mlird && \
    install -d -o mlird -g mlird -m 700 /var/lib/mlird
COPY --from=build /unpacked/ /

# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENV MLIRD_HOME=/var/lib/mlird
VOLUME /var/lib/mlird
EXPOSE 7433

# The health check and `docker exec CONTAINER mlird ...` use the socket, where they need no token.
# With MLIRD_SERVER set, a check that finds no server fails, and does not start one.
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s \
  CMD ["env", "MLIRD_SERVER=unix:/var/lib/mlird/server.sock", "MLIRD_RETRY_TIME=1s", "mlird", "status"]
ENTRYPOINT ["mlird-server", "--listen", "unix:/var/lib/mlird/server.sock"]
CMD ["--listen", "0.0.0.0:7433", "--tokens", "/etc/mlird/tokens", \
     "--tls-cert", "/etc/mlird/server.pem", "--tls-key", "/etc/mlird/server.key"]

# A farm on one machine: docker compose -f docker/compose.yaml up --build. docs/install.md says
# which files go in docker/secrets/.
name: mlird

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  proxy:
    <<: *confined
    image: haproxy:2.6
    environment:
      MLIRD_FARM_SERVICE: server
      MLIRD_FARM_TLS_PEM: /run/secrets/proxy.pem
    volumes: ["./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    secrets: [proxy.pem]
    ports: ["${MLIRD_PUBLISH:-127.0.0.1:7433}:7433"]
    networks: [default, farm]
    depends_on:
      server: {condition: service_healthy}
    stop_grace_period: 11m

  server:
    <<: *confined
    image: mlird
    build: {context: .., dockerfile: docker/Dockerfile}
    command:
      - --listen=0.0.0.0:7433
      - --metrics=0.0.0.0:9433
      # TLS ends at the proxy, and only the proxy has a published port.
      - --insecure
      - --tokens=/run/secrets/tokens
      - --redis=redis:6379
      - --jobs=2
      - --memory=2G
      - --max-queue-bytes=1G
      - --timeout=10m
    secrets: [tokens]
    networks: [farm]
    deploy:
      replicas: 3
      resources:
        limits: {memory: 8G}
    # Longer than --timeout, so that a server that is told to stop can finish its jobs.
    stop_grace_period: 11m

  # Losing it costs only hits, so it saves nothing, and the servers do not wait for it.
  redis:
    <<: *confined
    image: redis:7.0
    user: redis
    command: [--save, "", --maxmemory, 1gb, --maxmemory-policy, allkeys-lru]
    networks: [farm]
    healthcheck:
      test: [CMD, redis-cli, ping]

networks:
  farm: {internal: true}

secrets:
  proxy.pem: {file: secrets/proxy.pem}
  tokens: {file: secrets/tokens}

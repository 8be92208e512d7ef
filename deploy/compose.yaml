# A server and its workers on one machine. See docs/compose.md.

x-talweg: &talweg
  image: ${TALWEG_IMAGE:-talweg}
  pull_policy: never
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-daemon: &daemon
  <<: *talweg
  # Not on the server: workers wait for it by themselves.
  depends_on:
    credentials:
      condition: service_completed_successfully
  read_only: true
  restart: unless-stopped
  # Both programs end within 8 seconds of SIGTERM.
  stop_grace_period: 15s
  logging:
    driver: json-file
    options: {max-size: 10m, max-file: "3"}

x-health: &health
  interval: 5s
  timeout: 5s
  retries: 2
  start_period: 1m

services:
  # Builds the image, and runs once before the others. It copies out the one file that workers may
  # see, since the server's state also holds its key and the clients' token.
  credentials:
    <<: *talweg
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args:
        BASE_IMAGE: ${BASE_IMAGE:-debian:12-slim}
    entrypoint:
      - sh
      - -c
      - talweg-server --init "$$@" && cp -p /var/lib/talweg/worker.credentials /credentials/
      - credentials
    network_mode: none
    volumes:
      - server-state:/var/lib/talweg
      - worker-credentials:/credentials

  server:
    <<: *daemon
    command: talweg-server --listen 0.0.0.0:7070 --metrics-listen ${TALWEG_METRICS_HOST:-127.0.0.1}:9070
    healthcheck:
      <<: *health
      test: [CMD, talweg-server, --probe, "127.0.0.1:9070"]
    ports:
      - "127.0.0.1:${TALWEG_PORT:-7070}:7070"
    volumes:
      - server-state:/var/lib/talweg

  worker:
    <<: *daemon
    command: >-
      talweg-worker --server server:7070 --credentials /credentials/worker.credentials
      --metrics-listen ${TALWEG_METRICS_HOST:-127.0.0.1}:9070
    healthcheck:
      <<: *health
      test: [CMD, talweg-worker, --probe, "127.0.0.1:9070"]
    scale: 2
    volumes:
      - worker-credentials:/credentials:ro
      # Without a name, so that each worker has a cache of its own.
      - /var/lib/talweg

  # The command line, for `docker compose run` on a host without talweg.
  client:
    <<: *talweg
    profiles: [client]
    entrypoint: [talweg]
    init: true
    environment:
      TALWEG_SERVER: server:7070
    working_dir: /data

volumes:
  server-state:
  worker-credentials:

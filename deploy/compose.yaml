# A server and its workers on one machine. See docs/compose.md.

x-talweg: &talweg
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    args:
      BASE_IMAGE: ${BASE_IMAGE:-debian:12-slim}
      PREVIOUS_BUILD: ${PREVIOUS_BUILD:-toolchain}
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  # Runs once before the others. It copies out the one file that workers may see, since the
  # server's state also holds its key and the clients' token.
  credentials:
    <<: *talweg
    command:
      - sh
      - -c
      - talweg-server --init && cp -p /var/lib/talweg/worker.credentials /credentials/
    network_mode: none
    volumes:
      - server-state:/var/lib/talweg
      - worker-credentials:/credentials

  server:
    <<: *talweg
    command: talweg-server --listen 0.0.0.0:7070
    depends_on: &after-credentials
      credentials:
        condition: service_completed_successfully
    ports:
      - "127.0.0.1:${TALWEG_PORT:-7070}:7070"
    volumes:
      - server-state:/var/lib/talweg

  worker:
    <<: *talweg
    command: talweg-worker --server server:7070 --credentials /credentials/worker.credentials
    depends_on: *after-credentials
    scale: 2
    volumes:
      - worker-credentials:/credentials:ro

  # The command line, for `docker compose run` on a host without talweg.
  client:
    <<: *talweg
    profiles: [client]
    entrypoint: [talweg]
    environment:
      TALWEG_SERVER: server:7070
    working_dir: /data

volumes:
  server-state:
  worker-credentials:

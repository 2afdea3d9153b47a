# A cluster on one host, serving the refund example on a scripted model: see docs/guides/operations.md.
name: pawl

x-pawl: &pawl
  build: .
  init: true
  environment:
    PAWL_STORE: postgres://pawl@postgres/pawl?sslmode=disable
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
  # The machine and the signing key, at the same path for all.
  volumes: [work:/work]
  # Longer than --drain, so that calls in flight can finish.
  stop_grace_period: 30s

x-after-setup: &after-setup
  restart: unless-stopped
  depends_on:
    example: {condition: service_completed_successfully}
    postgres: {condition: service_healthy}
    temporal: {condition: service_started}

services:
  example:
    <<: *pawl
    command: [init, refund, .]

  server:
    <<: [*pawl, *after-setup]
    command: [serve, machine.yaml, --model, "script:script-large.jsonl", --listen, "0.0.0.0:8470", --temporal, "temporal:7233"]
    ports: ["127.0.0.1:8470:8470"]

  worker:
    <<: [*pawl, *after-setup]
    command: [worker, machine.yaml, --temporal, "temporal:7233"]
    deploy: {replicas: 3}

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: pawl
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes: [database:/var/lib/postgresql]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, pawl]
      interval: 2s
      retries: 30

  # The development server. It keeps nothing over a restart, and pawl needs nothing kept.
  temporal:
    image: temporalio/temporal:1.7.0
    restart: unless-stopped
    command: [server, start-dev, --headless, --ip, 0.0.0.0]

volumes:
  work:
  database:

# The lab's deployment. docs/deployment.md says how to write the .env file that it needs.
name: pathal

x-pathal: &pathal
  image: pathal:local
  pull_policy: never
  init: true
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  cap_drop: [ALL]
  env_file:
    - { path: pathal.env, required: false }
  environment:
    PATHAL_DATABASE_URL: postgresql://pathal@postgres/pathal
    PGPASSWORD: ${POSTGRES_PASSWORD:?Put a password in .env}
    PATHAL_BROKER_URL: redis://redis:6379/0
    PATHAL_IMPORT_FOLDERS: /slides
  volumes:
    - data:/data
    - type: bind
      source: ${SLIDES:?Put the folder that holds the slides in .env}
      target: /slides
      read_only: true
      bind: { create_host_path: false }
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-worker: &worker
  <<: *pathal
  command: [worker]
  healthcheck:
    test: [CMD, pathal, doctor, --only, local-worker]
    interval: 60s
    start_period: 60s

services:
  postgres:
    image: postgres:17
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: pathal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put a password in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, pathal]
      interval: 5s

  # It holds only ids of jobs, which are sent again if they are lost, so it stores nothing.
  redis:
    image: redis:7
    user: redis
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  # Only this service builds the image: builds that share a tag run at once, and collide.
  migrate:
    <<: *pathal
    build:
      context: .
      args:
        TORCH_INDEX: ${TORCH_INDEX:-}
    pull_policy: build
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  server:
    <<: *pathal
    command: [serve, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:${PORT:-8000}:8000
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/readyz")
      interval: 10s
      start_period: 30s

  worker:
    <<: *worker

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }

volumes:
  data:
  database:

# See docs/operations.md. The API does not start until a key has been made.
name: wordmeter

x-wordmeter: &wordmeter
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    WORDMETER_DATABASE_URL: postgresql://wordmeter@postgres/wordmeter
    WORDMETER_REDIS_URL: redis://redis:6379/0
    WORDMETER_STORAGE_URL: /var/lib/wordmeter
    PGPASSWORD: ${POSTGRES_PASSWORD:?Choose a password for PostgreSQL}
  volumes:
    - files:/var/lib/wordmeter
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

services:
  api:
    <<: *wordmeter
    build: { context: .., dockerfile: docker/Dockerfile, target: cpu }
    command: [serve, --host, 0.0.0.0, --workers, "2", --no-worker]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health/ready')"]
      start_period: 2m

  worker:
    <<: *wordmeter
    build: &with-torch { context: .., dockerfile: docker/Dockerfile, target: cuda }
    command: [worker, --queue, cpu]

  gpu-worker:
    <<: *wordmeter
    build: *with-torch
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: wordmeter
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Choose a password for PostgreSQL}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, wordmeter]
      interval: 2s
      retries: 30

  # It carries only job ids, which are sent again if lost, so it keeps nothing on disk.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]

volumes:
  database:
  files:

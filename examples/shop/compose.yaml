# A web app, a worker, a database, a migration and a nightly dump. README.md walks through it.
x-app: &app
  image: shop/app
  build: app
  secrets: [db-password]
  init: true

services:
  web:
    <<: *app
    command: [httpd, -f, -p, "8080", -h, /app/www]
    environment:
      GREETING: ${SHOP_GREETING:-Welcome}
    ports:
      - 127.0.0.1:${SHOP_PORT:-8080}:8080
    # Runs once for each release, before its first new replica. If it fails, the old replicas keep serving.
    pre_start:
      - command: [migrate]
    depends_on:
      db: { condition: service_healthy }
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/health"]
      interval: 2s
    deploy:
      replicas: 2
      update_config: { order: start-first, failure_action: rollback, monitor: 2s }
      resources:
        limits: { memory: 64M }
      labels:
        muster.canary: "1"
        # The app's image inherits a VOLUME from PostgreSQL's, and keeps nothing in it.
        muster.data: disposable

  worker:
    <<: *app
    command: [ship-orders]
    depends_on:
      web: { condition: service_healthy }
    deploy:
      labels:
        muster.data: disposable

  db:
    image: postgres:18-alpine
    environment:
      POSTGRES_PASSWORD_FILE: /run/secrets/db-password
    secrets: [db-password]
    volumes:
      - data:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, -q, -h, 127.0.0.1, -U, postgres]
      interval: 2s
      start_period: 1m
    stop_grace_period: 1m

  dump:
    <<: *app
    command: [dump]
    user: root
    volumes:
      - dumps:/dumps
    deploy:
      labels:
        muster.schedule: "30 2 * * *"
        muster.schedule.missed: run
        muster.schedule.timeout: 1h

volumes:
  data:
  dumps:

secrets:
  db-password:
    environment: SHOP_DB_PASSWORD

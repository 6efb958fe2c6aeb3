# Muster's four services as containers, with Prometheus and Grafana. See docs/compose.md.
#
#   docker compose -f compose/compose.yaml up --build --wait
name: muster

x-muster: &muster
  image: ${COMPOSE_PROJECT_NAME}-server
  pull_policy: never
  restart: unless-stopped
  read_only: true
  tmpfs: ["/tmp:exec"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 15s
  volumes: ["home:/var/lib/muster"]
  depends_on:
    gateway: { condition: service_healthy }

x-environment: &environment
  MUSTER_METRICS_ADDRESS: 0.0.0.0
  MUSTER_LOG_FORMAT: ${MUSTER_LOG_FORMAT:-text}
  MUSTER_LOG_LEVEL: ${MUSTER_LOG_LEVEL:-info}

x-health: &health
  interval: 3s
  timeout: 5s
  retries: 5
  start_period: 3m

services:
  gateway:
    <<: *muster
    build:
      context: ..
      dockerfile: compose/Dockerfile
      args:
        MAVEN_IMAGE: ${MAVEN_IMAGE:-maven:3.9-eclipse-temurin-17}
        JRE_IMAGE: ${JRE_IMAGE:-eclipse-temurin:17-jre}
    command: [gateway]
    hostname: gateway
    environment:
      <<: *environment
      # The others read this name in the shared home, and it outlasts the container's address.
      MUSTER_LISTEN: gateway
      MUSTER_PORT: ${MUSTER_PORT:-7377}
    ports:
      - 127.0.0.1:${MUSTER_PORT:-7377}:${MUSTER_PORT:-7377}
      - 127.0.0.1:${MUSTER_METRICS_PORT:-7380}:7380
    depends_on: {}
    healthcheck:
      <<: *health
      test: [CMD, curl, -sS, --fail-with-body, "http://127.0.0.1:7380/readyz"]

  scheduler:
    <<: *muster
    command: [scheduler]
    environment: *environment
    healthcheck:
      <<: *health
      test: [CMD, curl, -sS, --fail-with-body, "http://127.0.0.1:7381/readyz"]

  reaper:
    <<: *muster
    command: [reaper]
    environment: *environment
    healthcheck:
      <<: *health
      test: [CMD, curl, -sS, --fail-with-body, "http://127.0.0.1:7382/readyz"]

  # It opens stacks' ports and makes their networks on the host, and watches their containers'
  # sockets there. Prometheus reads its metrics through the gateway.
  node-agent:
    <<: *muster
    entrypoint: [run-agent, "${COMPOSE_PROJECT_NAME}_home"]
    network_mode: host
    pid: host
    read_only: false
    cap_add: [NET_ADMIN, NET_RAW, NET_BIND_SERVICE, CHOWN, FOWNER, DAC_OVERRIDE]
    extra_hosts: ["gateway:127.0.0.1"]
    environment:
      <<: *environment
      MUSTER_METRICS_ADDRESS: 127.0.0.1
      # Secrets are mounted from here, so the engine must see it under the same path.
      XDG_RUNTIME_DIR: /run/muster-compose
    volumes:
      - home:/var/lib/muster
      - /run/muster-compose:/run/muster-compose
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
    depends_on:
      admin-files: { condition: service_completed_successfully }
      names: { condition: service_started }
    healthcheck:
      <<: *health
      test: [CMD, curl, -sS, --fail-with-body, "http://127.0.0.1:7383/readyz"]

  # It answers the stacks' service names, so that they resolve while the agent's container restarts.
  names:
    <<: *muster
    entrypoint: [run-names]
    network_mode: host

  # Makes compose/admin a home for the client, curl and grpcurl, and exits.
  admin-files:
    <<: *muster
    entrypoint: [export-admin, /admin, "https://127.0.0.1:${MUSTER_PORT:-7377}"]
    restart: "no"
    network_mode: none
    cap_add: [CHOWN, FOWNER, DAC_OVERRIDE]
    volumes: ["home:/var/lib/muster:ro", "./admin:/admin"]

  # On the host's network, since it listens on loopback alone. Its log has its one-time link.
  console:
    <<: *muster
    command: [console, --no-browser]
    network_mode: host
    extra_hosts: ["gateway:127.0.0.1"]
    volumes: ["home:/var/lib/muster:ro"]

  prometheus:
    image: ${PROMETHEUS_IMAGE:-prom/prometheus:v3.5.0}
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/compose.yml
      - --storage.tsdb.path=/prometheus
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    depends_on:
      gateway: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    image: ${GRAFANA_IMAGE:-grafana/grafana:12.1.0}
    restart: unless-stopped
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/cluster.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    depends_on:
      prometheus: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

volumes:
  home:
  prometheus:
  grafana:

# Uses each key that the loader reads.
include:
  - { path: [cache.yaml], env_file: web.env, project_directory: . }
services:
  web:
    extends: { file: base.yaml, service: base }
    container_name: ""
    user: "33:33"
    group_add: [video, audio]
    working_dir: /srv
    init: false
    tty: true
    stdin_open: true
    runtime: runc
    annotations: [a=b]
    logging: { driver: local, options: { max-file: 3 } }
    hostname: web-{{.Task.Slot}}
    domainname: example.test
    dns: [10.0.0.2, 10.0.0.1]
    dns_search: example.test
    dns_opt: [ndots:2]
    extra_hosts: ["node:host-gateway"]
    privileged: true
    read_only: true
    cap_add: [cap_net_admin]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    sysctls: { net.core.somaxconn: 1024 }
    pid: host
    uts: host
    userns_mode: host
    ipc: shareable
    cgroup: private
    cgroup_parent: shop.slice
    devices: [{ source: /dev/zero, target: /dev/nothing, permissions: wr }]
    device_cgroup_rules: ["c 1:3 mr"]
    gpus: [{ capabilities: [video], driver: nvidia, count: 2, device_ids: [], options: { a: b } }]
    blkio_config:
      weight: 300
      weight_device: [{ path: /dev/a, weight: 20 }]
      device_read_bps: [{ path: /dev/b, rate: 1k }]
      device_write_bps: [{ path: /dev/c, rate: 2k }]
      device_read_iops: [{ path: /dev/d, rate: 3 }]
      device_write_iops: [{ path: /dev/e, rate: 4 }]
    storage_opt: { size: 1G }
    ulimits: { nofile: { soft: 10, hard: 20 }, memlock: -1 }
    shm_size: 1m
    pids_limit: 100
    cpu_shares: 512
    cpu_rt_period: 1ms
    cpu_rt_runtime: 500
    cpuset: 0-1
    memswap_limit: -1
    mem_swappiness: 0
    oom_kill_disable: true
    oom_score_adj: -500
    image: example.test/web:${TAG:-1}
    profiles: []
    network_mode: ""
    entrypoint: [/init]
    command: serve --title 'The Shop'
    env_file:
      - { path: web.env, required: true, format: raw }
    environment:
      MODE: live
    label_file: web.labels
    labels: [tier=front]
    
    stop_grace_period: 1m30s
    pre_start:
      - command: migrate --all
        image: tools:1
        user: root
        privileged: true
        working_dir: /srv
        environment: [STEP=1]
        per_replica: true
    post_start:
      - { command: [warm, up], user: app, privileged: true, working_dir: /tmp, environment: { STEP: 2 } }
    pre_stop:
      - { command: flush, user: "33", privileged: false, working_dir: /, environment: [STEP=3] }
    restart: on-failure
    scale: 3
    healthcheck:
      test: [CMD, /ping]
      disable: false
      interval: 5s
      timeout: 500ms
      start_period: 1h
      start_interval: 2s
      retries: 4
    ports:
      - { target: 53, published: 5300-5310, host_ip: 127.0.0.1, protocol: udp, mode: host }
    networks:
      back: { aliases: [shop], ipv4_address: 10.9.0.7 }
      edge:
    platform: linux/arm64
    cpus: 1.5
    mem_limit: 1g
    mem_reservation: 64m
    depends_on:
      db: { condition: service_healthy, required: false, restart: true }
    links: ["db:sql"]
    secrets:
      - { source: key, target: tls.key, uid: "33", gid: "34", mode: "0400" }
      - old
    configs:
      - { source: site, target: /etc/site, uid: "1", gid: "2", mode: "0440" }
      - old
    tmpfs: /run:uid=33,exec
    volumes:
      - type: bind
        source: /srv/site
        target: /site
        read_only: true
        bind: { create_host_path: false, propagation: rslave, selinux: z }
      - type: volume
        source: data
        target: /data
        volume: { nocopy: true, subpath: web/files, labels: { use: web } }
      - type: tmpfs
        target: /scratch
        tmpfs: { size: 1k, mode: 0700 }
      - archive:/archive
    deploy:
      mode: replicated-job
      endpoint_mode: vip
      placement:
        constraints: [node.role == worker]
        preferences: [{ spread: node.labels.zone }]
        max_replicas_per_node: 2
      resources:
        limits: { cpus: "1.5", memory: 1g, pids: 100 }
        reservations:
          cpus: 0.25
          memory: 64m
          generic_resources: [{ discrete_resource_spec: { kind: GPU, value: 2 } }]
          devices: [{ capabilities: [tpu], driver: cdi, device_ids: [one], options: { c: d } }]
      replicas: 3
      labels: { muster.drain: 2s }
      restart_policy: { condition: on-failure, delay: 1s, max_attempts: 5, window: 2m }
      update_config:
        parallelism: 2
        delay: 3s
        failure_action: rollback
        monitor: 4s
        max_failure_ratio: 0.25
        order: start-first
      rollback_config:
        parallelism: 0
        delay: 6s
        failure_action: continue
        monitor: 7s
        max_failure_ratio: 1
        order: stop-first
  db:
    image: db
    pull_policy: if_not_present
    build: { context: db, secrets: [{ source: key }], ulimits: { nofile: { soft: 1, hard: 2 } } }
    cpu_period: 1000
    cpu_quota: 2000
    networks: [back]
    deploy: { mode: global, endpoint_mode: dnsrr }
secrets:
  key: { name: tls, environment: COMPOSE_PROJECT_NAME, labels: { a: b } }
  old: { external: { name: old-key } }
configs:
  site: { name: site, file: web.labels, template_driver: golang, labels: { c: d } }
  old: { external: { name: old-site } }
networks:
  back:
    name: backbone
    driver: overlay
    driver_opts: {}
    internal: true
    attachable: true
    ipam: { driver: default, config: [{ subnet: 10.9.0.0/24, gateway: 10.9.0.254, ip_range: 10.9.0.128/25 }] }
    labels: { zone: inner }
  edge:
    external: { name: proxy }
volumes:
  data:
    name: shop-data
    driver: local
    driver_opts: { type: nfs }
    labels: { backup: daily }
  archive:
    external: { name: old-data }

# One host's exporter, Prometheus and Grafana, all on loopback:
#
#   docker compose -f deploy/container/compose.yml up -d
#
# Grafana is then at http://127.0.0.1:3000, and the exporter's status page at port 10762.
name: pmc

services:
  exporter:
    build:
      context: ../..
      dockerfile: deploy/container/Dockerfile
    command:
      - --web.listen-address=127.0.0.1:10762
    restart: unless-stopped
    # The host's NICs, processes and cgroups are what it measures.
    network_mode: host
    pid: host
    cgroup: host
    read_only: true
    cap_drop: [ALL]
    cap_add: [PERFMON, SYS_ADMIN, BPF, DAC_READ_SEARCH, IPC_LOCK, SYS_NICE]
    security_opt: ["no-new-privileges:true"]
    # The daemon takes as many descriptors as the engine's hard limit allows. Before Linux 5.11,
    # BPF also needs this:
    # ulimits: {memlock: -1}
    volumes:
      # "ro" does not reach a folder's submounts, so these are given one by one. Where
      # /sys/fs/cgroup has several hierarchies, put its perf_event on the left, or else its unified.
      - /sys/fs/cgroup:/sys/fs/cgroup:ro
      - /sys/kernel/tracing:/sys/kernel/tracing:ro
      - /run/pmc_exporter:/run/pmc_exporter
      - ../pmc_exporter.yml:/etc/pmc_exporter/pmc_exporter.yml:ro
      - exporter:/var/lib/pmc_exporter

  prometheus:
    image: prom/prometheus:v2.53.0
    command:
      - --config.file=/etc/prometheus/node.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=127.0.0.1:9090
    restart: unless-stopped
    network_mode: host
    volumes:
      - ../prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:11.1.0
    environment:
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      PROMETHEUS_URL: http://127.0.0.1:9090
    restart: unless-stopped
    network_mode: host
    volumes:
      - ../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../grafana/dashboards:/var/lib/grafana/dashboards:ro
      - grafana:/var/lib/grafana

volumes:
  exporter:
  prometheus:
  grafana:

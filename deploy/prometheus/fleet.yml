# One Prometheus for many nodes: prometheus --config.file=fleet.yml
#
# List the nodes in targets/*.yml, which are read again whenever they change. Start each daemon
# with --web.listen-address=:10762, since by default it listens on loopback only.

global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml, alerts.yml]

scrape_configs:
  - job_name: pmc
    file_sd_configs:
      - files: [targets/*.yml]
    # Where the daemons have a --web.config.file:
    # scheme: https
    # tls_config: {ca_file: ca.pem}
    # basic_auth: {username: prometheus, password_file: password}
    relabel_configs:
      # A target without a port gets ours.
      - source_labels: [__address__]
        regex: '([^:]+|\[.+\])'
        replacement: $1:10762
        target_label: __address__

  # The final totals that `pmcctl push` sends when a job ends:
  # - job_name: pushgateway
  #   honor_labels: true
  #   static_configs:
  #     - targets: ["127.0.0.1:9091"]

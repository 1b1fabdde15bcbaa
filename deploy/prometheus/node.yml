# Prometheus on the node that it watches: prometheus --config.file=node.yml

global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml, alerts.yml]

scrape_configs:
  - job_name: pmc
    static_configs:
      - targets: ["127.0.0.1:10762"]

# An agent for each rack or cluster, which scrapes targets/*.yml and forwards everything:
#
#   prometheus --agent --config.file=agent.yml        (before 3.0: --enable-feature=agent)
#
# An agent evaluates no rules. Load rules.yml and alerts.yml where the samples arrive; a Prometheus
# accepts them with --web.enable-remote-write-receiver.

global:
  scrape_interval: 15s
  external_labels: {cluster: example}

scrape_configs:
  - job_name: pmc
    file_sd_configs:
      - files: [targets/*.yml]
    relabel_configs:
      # A target without a port gets ours.
      - source_labels: [__address__]
        regex: '([^:]+|\[.+\])'
        replacement: $1:10762
        target_label: __address__

remote_write:
  - url: http://prometheus.example.org:9090/api/v1/write

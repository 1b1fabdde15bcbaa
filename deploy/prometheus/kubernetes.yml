# For a Prometheus in the cluster that has no Operator. It finds the Helm chart's pods, so its
# service account must be allowed to list and watch pods in their namespace.

global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml, alerts.yml]

scrape_configs:
  - job_name: pmc
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [pmc-exporter]}
        selectors: [{role: pod, label: app.kubernetes.io/name=pmc-exporter}]
    # The file holds the key "password" of the chart's Secret.
    basic_auth: {username: prometheus, password_file: pmc-password}
    # With the chart's tls.secretName:
    # scheme: https
    # tls_config: {ca_file: pmc-ca.crt, server_name: pmc-exporter}
    honor_labels: true
    # Totals carry on from one of our pods to the next, so no label may name our pod.
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_port_name]
        regex: metrics
        action: keep
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: instance

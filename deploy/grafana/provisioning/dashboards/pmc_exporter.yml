apiVersion: 1
providers:
  - name: pmc_exporter
    type: file
    folder: pmc_exporter
    options:
      path: /var/lib/grafana/dashboards

apiVersion: 1
datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: $PROMETHEUS_URL # from Grafana's environment
    isDefault: true
    jsonData:
      timeInterval: 15s # the scrape interval, from which Grafana works out $__rate_interval

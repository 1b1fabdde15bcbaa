# PmcSlowCore needs rules.yml. It and PmcSliceErrors need a slice with a workload.

groups:
  - name: pmc_alerts
    rules:
      - alert: PmcGroupStarved
        expr: count without (item) (pmc_unavailable{reason="starved",job!="pmcctl"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.instance }} gets no time on the PMU"
          description: End the program that holds the counters, or split the events into sets.

      # Not a rate: one wrong answer matters, even one from before the first scrape.
      - alert: PmcSliceErrors
        expr: pmc_slice_errors_total > 0
        labels: {severity: critical}
        annotations:
          summary: "CPU {{ $labels.cpu }} of {{ $labels.instance }} computed a wrong answer"
          description: Drain the node and test it. Arming the slice anew clears this alert.

      - alert: PmcSlowCore
        expr: cpu:pmc_slice_slowdown:rate5m > 1.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            CPU {{ $labels.cpu }} of {{ $labels.instance }} takes {{ $value | printf "%.2f" }}
            times as long as the median
          description: Look for throttling, a busy sibling thread or a noisy neighbour.

      - alert: PmcNicErrors
        expr: |
          rate(pmc_nic_receive_errors_total[5m]) > 0 or rate(pmc_nic_transmit_errors_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} keeps counting errors"
          description: pmc_nic_stat tells which kind. Check the cable and the switch port.

      - alert: PmcCollectorFailing
        expr: pmc_scrape_collector_success == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.collector }} collector fails on {{ $labels.instance }}"
          description: The daemon's log has the cause and the remedy.

      - alert: PmcExporterDown
        expr: up{job="pmc"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes"
          description: Prometheus's page of targets has the error.

# For `promtool test rules`. Each alert has a series that must fire it, and one that must not.
rule_files: [../../../deploy/prometheus/rules.yml, ../../../deploy/prometheus/alerts.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'pmc_unavailable{instance="n1",name="cache",item="cycles",reason="starved"}', values: 1x30}
      - {series: 'pmc_unavailable{instance="n1",name="cache",item="branches",reason="starved"}', values: 1x30}
      - {series: 'pmc_unavailable{job="pmcctl",name="7.ended",item="cycles",reason="starved"}', values: 1x30}
      - {series: 'pmc_unavailable{instance="n2",name="ipc",item="cycles",reason="no_pmu"}', values: 1x30}

      - {series: 'pmc_slice_errors_total{instance="n1",cpu="0"}', values: 0x30}
      - {series: 'pmc_slice_errors_total{instance="n1",cpu="1"}', values: 1x30}
      - {series: 'pmc_slice_errors_total{instance="n1",cpu="2"}', values: 0x30}
      - {series: 'pmc_slice_runs_total{instance="n1",cpu="0"}', values: 0+60x30}
      - {series: 'pmc_slice_runs_total{instance="n1",cpu="1"}', values: 0+60x30}
      - {series: 'pmc_slice_runs_total{instance="n1",cpu="2"}', values: 0+60x30}
      - {series: 'pmc_slice_tsc_ticks_total{instance="n1",cpu="0"}', values: 0+5400x30}
      - {series: 'pmc_slice_tsc_ticks_total{instance="n1",cpu="1"}', values: 0+6000x30}
      - {series: 'pmc_slice_tsc_ticks_total{instance="n1",cpu="2"}', values: 0+9000x30}

      - {series: 'pmc_nic_receive_errors_total{instance="n1",device="eth0"}', values: 0+1x30}
      - {series: 'pmc_nic_transmit_errors_total{instance="n1",device="ib0"}', values: 0+1x30}
      - {series: 'pmc_nic_receive_errors_total{instance="n1",device="one_burst"}', values: 0x25 90x4}

      - {series: 'pmc_scrape_collector_success{instance="n1",collector="cxi"}', values: 0x30}
      - {series: 'pmc_scrape_collector_success{instance="n1",collector="netdev"}', values: 1x28 0 0}

      - {series: 'up{job="pmc",instance="n1"}', values: 1x30}
      - {series: 'up{job="pmc",instance="n3"}', values: 0x30}

    alert_rule_test:
      - alertname: PmcGroupStarved
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, name: cache, reason: starved}
            exp_annotations:
              summary: cache on n1 gets no time on the PMU
              description: End the program that holds the counters, or split the events into sets.
      - alertname: PmcSliceErrors
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, cpu: 1}
            exp_annotations:
              summary: CPU 1 of n1 computed a wrong answer
              description: Drain the node and test it. Arming the slice anew clears this alert.
      - alertname: PmcSlowCore
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, cpu: 2}
            exp_annotations:
              summary: CPU 2 of n1 takes 1.50 times as long as the median
              description: Look for throttling, a busy sibling thread or a noisy neighbour.
      - alertname: PmcNicErrors
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, device: eth0}
            exp_annotations:
              summary: eth0 on n1 keeps counting errors
              description: pmc_nic_stat tells which kind. Check the cable and the switch port.
          - exp_labels: {severity: warning, instance: n1, device: ib0}
            exp_annotations:
              summary: ib0 on n1 keeps counting errors
              description: pmc_nic_stat tells which kind. Check the cable and the switch port.
      - alertname: PmcCollectorFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, collector: cxi}
            exp_annotations:
              summary: The cxi collector fails on n1
              description: The daemon's log has the cause and the remedy.
      - alertname: PmcExporterDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: pmc, instance: n3}
            exp_annotations:
              summary: n3 does not answer scrapes
              description: Prometheus's page of targets has the error.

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
              description: Drain the node and test it. This alert lasts a week after the count is cleared.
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

  - name: a healthy node, with a spare port, no PMU and a trickle of drops, raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="pmc",instance="n1"}', values: 1x10 0 1x108}
      - {series: 'pmc_exporter_build_info{job="pmc",instance="n1"}', values: 1x120}
      - {series: 'pmc_unavailable{instance="n1",name="ipc",item="all",reason="no_pmu"}', values: 1x120}
      - {series: 'pmc_scrape_collector_success{instance="n1",collector="netdev"}', values: 1x120}
      - {series: 'pmc_exporter_config_last_reload_successful{instance="n1"}', values: 1x117 0 0 0}
      - {series: 'pmc_paused{instance="n1"}', values: 0x109 1x10}
      - {series: 'pmc_nic_up{instance="n1",device="eth0"}', values: 1x120}
      - {series: 'pmc_nic_up{instance="n1",device="spare"}', values: 0x120}
      - {series: 'pmc_nic_receive_errors_total{instance="n1",device="eth0"}', values: 7x120}
      - {series: 'pmc_nic_receive_drops_total{instance="n1",device="eth0"}', values: 0+30x120}
      - {series: 'pmc_nic_receive_packets_total{instance="n1",device="eth0"}', values: 0+60x120}
      - {series: 'pmc_slice_info{instance="n1",iterations="100"}', values: 1x120}
      - {series: 'pmc_slice_errors_total{instance="n1",cpu="0"}', values: 0x120}
      - {series: 'pmc_slice_runs_total{instance="n1",cpu="0"}', values: 0+60x120}
      - {series: 'pmc_slice_tsc_ticks_total{instance="n1",cpu="0"}', values: 0+6000x120}
      - {series: 'pmc_slice_errors_total{instance="n1",cpu="1"}', values: 0x120}
      - {series: 'pmc_slice_runs_total{instance="n1",cpu="1"}', values: 0+60x120}
      - {series: 'pmc_slice_tsc_ticks_total{instance="n1",cpu="1"}', values: 0+7200x120}
    alert_rule_test:
      - {alertname: PmcGroupStarved, eval_time: 2h, exp_alerts: []}
      - {alertname: PmcNotMeasured, eval_time: 2h, exp_alerts: []}
      - {alertname: PmcSliceErrors, eval_time: 2h, exp_alerts: []}
      - {alertname: PmcSlowCore, eval_time: 2h, exp_alerts: []}
      - {alertname: PmcNicErrors, eval_time: 2h, exp_alerts: []}
      - {alertname: PmcNicDrops, eval_time: 2h, exp_alerts: []}
      - {alertname: PmcCollectorFailing, eval_time: 2h, exp_alerts: []}
      - {alertname: PmcReloadFailed, eval_time: 2h, exp_alerts: []}
      - {alertname: PmcPaused, eval_time: 2h, exp_alerts: []}
      - {alertname: PmcExporterDown, eval_time: 2h, exp_alerts: []}
      - {alertname: PmcLinkDown, eval_time: 2h, exp_alerts: []}
      - {alertname: PmcAllCoresSlow, eval_time: 2h, exp_alerts: []}

  - name: only a missing privilege or a limit is for the operator to mend
    interval: 1m
    input_series:
      - {series: 'pmc_unavailable{instance="n1",name="ipc",item="all",reason="permission"}', values: 1x30}
      - {series: 'pmc_unavailable{instance="n1",name="boxes",item="cgroups",reason="limit"}', values: 1x30}
      - {series: 'pmc_unavailable{instance="n1",name="power",item="all",reason="unsupported"}', values: 1x30}
      - {series: 'pmc_unavailable{job="pmcctl",name="7.ipc",item="all",reason="limit"}', values: 1x30}
    alert_rule_test:
      - alertname: PmcNotMeasured
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, name: ipc, reason: permission}
            exp_annotations:
              summary: 'ipc on n1 is not measured in full: permission'
              description: pmcctl doctor, on that node, has the cause and the remedy.
          - exp_labels: {severity: warning, instance: n1, name: boxes, reason: limit}
            exp_annotations:
              summary: 'boxes on n1 is not measured in full: limit'
              description: pmcctl doctor, on that node, has the cause and the remedy.

  - name: a wrong answer outlives a reboot
    interval: 1m
    input_series:
      - {series: 'pmc_slice_errors_total{instance="n1",cpu="1"}', values: 0 0 1 1 stale _x10 0x180}
    alert_rule_test:
      - {alertname: PmcSliceErrors, eval_time: 1m, exp_alerts: []}
      - alertname: PmcSliceErrors
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, cpu: 1}
            exp_annotations:
              summary: CPU 1 of n1 computed a wrong answer
              description: Drain the node and test it. This alert lasts a week after the count is cleared.
      - alertname: PmcSliceErrors
        eval_time: 3h
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, cpu: 1}
            exp_annotations:
              summary: CPU 1 of n1 computed a wrong answer
              description: Drain the node and test it. This alert lasts a week after the count is cleared.

  - name: of two CPUs, the slow one is compared with the other
    interval: 1m
    input_series:
      - {series: 'pmc_slice_errors_total{instance="n1",cpu="0"}', values: 0x30}
      - {series: 'pmc_slice_runs_total{instance="n1",cpu="0"}', values: 0+60x30}
      - {series: 'pmc_slice_tsc_ticks_total{instance="n1",cpu="0"}', values: 0+3600x30}
      - {series: 'pmc_slice_errors_total{instance="n1",cpu="1"}', values: 0x30}
      - {series: 'pmc_slice_runs_total{instance="n1",cpu="1"}', values: 0+60x30}
      - {series: 'pmc_slice_tsc_ticks_total{instance="n1",cpu="1"}', values: 0+6000x30}
    alert_rule_test:
      - alertname: PmcSlowCore
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, cpu: 1}
            exp_annotations:
              summary: CPU 1 of n1 takes 1.67 times as long as the median
              description: Look for throttling, a busy sibling thread or a noisy neighbour.

  - name: all cores slow down on n1, one core on n2, and n3's slice is given more work
    interval: 1m
    input_series:
      - {series: 'pmc_slice_errors_total{instance="n1",cpu="0"}', values: 0x120}
      - {series: 'pmc_slice_runs_total{instance="n1",cpu="0"}', values: 0+60x120}
      - {series: 'pmc_slice_tsc_ticks_total{instance="n1",cpu="0"}', values: 0+6000x89 540000+12000x30}
      - {series: 'pmc_slice_errors_total{instance="n1",cpu="1"}', values: 0x120}
      - {series: 'pmc_slice_runs_total{instance="n1",cpu="1"}', values: 0+60x120}
      - {series: 'pmc_slice_tsc_ticks_total{instance="n1",cpu="1"}', values: 0+6000x89 540000+12000x30}
      - {series: 'pmc_slice_errors_total{instance="n2",cpu="0"}', values: 0x120}
      - {series: 'pmc_slice_runs_total{instance="n2",cpu="0"}', values: 0+60x120}
      - {series: 'pmc_slice_tsc_ticks_total{instance="n2",cpu="0"}', values: 0+6000x89 540000+12000x30}
      - {series: 'pmc_slice_errors_total{instance="n2",cpu="1"}', values: 0x120}
      - {series: 'pmc_slice_runs_total{instance="n2",cpu="1"}', values: 0+60x120}
      - {series: 'pmc_slice_tsc_ticks_total{instance="n2",cpu="1"}', values: 0+6000x120}
      - {series: 'pmc_slice_errors_total{instance="n3",cpu="0"}', values: 0x120}
      - {series: 'pmc_slice_runs_total{instance="n3",cpu="0"}', values: 0+60x120}
      - {series: 'pmc_slice_tsc_ticks_total{instance="n3",cpu="0"}', values: 0+6000x89 540000+12000x30}
      - {series: 'pmc_slice_info{instance="n1",iterations="100"}', values: 1x120}
      - {series: 'pmc_slice_info{instance="n2",iterations="100"}', values: 1x120}
      - {series: 'pmc_slice_info{instance="n3",iterations="100"}', values: 1x89 stale}
      - {series: 'pmc_slice_info{instance="n3",iterations="200"}', values: _x90 1x30}
    alert_rule_test:
      - alertname: PmcAllCoresSlow
        eval_time: 2h
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, iterations: 100}
            exp_annotations:
              summary: Even the fastest CPU of n1 takes 2.00 times as long as usual
              description: Look for a power cap, failed cooling or a changed frequency governor.

  - name: drops count against the traffic, in either direction
    interval: 1m
    input_series:
      - {series: 'pmc_nic_receive_drops_total{instance="n1",device="eth0"}', values: 0+6000x30}
      - {series: 'pmc_nic_receive_packets_total{instance="n1",device="eth0"}', values: 0+600000x30}
      - {series: 'pmc_nic_transmit_drops_total{instance="n1",device="ib0"}', values: 0+1200x30}
      - {series: 'pmc_nic_transmit_packets_total{instance="n1",device="ib0"}', values: 0+0x30}
      - {series: 'pmc_nic_receive_drops_total{instance="n1",device="fast"}', values: 0+6000x30}
      - {series: 'pmc_nic_receive_packets_total{instance="n1",device="fast"}', values: 0+60000000x30}
    alert_rule_test:
      - alertname: PmcNicDrops
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, device: eth0}
            exp_annotations:
              summary: eth0 on n1 drops 100 packets a second
              description: pmc_nic_stat tells where. Look at ring sizes, and at the CPUs that serve it.
          - exp_labels: {severity: warning, instance: n1, device: ib0}
            exp_annotations:
              summary: ib0 on n1 drops 20 packets a second
              description: pmc_nic_stat tells where. Look at ring sizes, and at the CPUs that serve it.

  - name: a link that was up and stays down
    interval: 1m
    input_series:
      - {series: 'pmc_nic_up{instance="n1",device="mlx5_0",port="1"}', values: 1x10 0x20}
      - {series: 'pmc_nic_up{instance="n1",device="blinked"}', values: 1x29 0}
      - {series: 'pmc_nic_up{instance="n1",device="docker0"}', values: 1x10 0x20}
      - {series: 'pmc_nic_info{instance="n1",device="docker0",driver="bridge",state="down"}', values: 1x30}
    alert_rule_test:
      - alertname: PmcLinkDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, device: mlx5_0, port: 1}
            exp_annotations:
              summary: The link of mlx5_0 on n1 went down
              description: Check the cable and the switch port. This alert ends a day after it was last up.

  - name: a failed reload, and a pause that lasts
    interval: 1m
    input_series:
      - {series: 'pmc_exporter_config_last_reload_successful{instance="n1"}', values: 1 0x39}
      - {series: 'pmc_paused{instance="n1"}', values: 0 1x39}
    alert_rule_test:
      - alertname: PmcReloadFailed
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1}
            exp_annotations:
              summary: n1 refused its new configuration, and runs on the old one
              description: The daemon's log has the error. Fix the file before the daemon next starts.
      - alertname: PmcPaused
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1}
            exp_annotations:
              summary: n1 has been paused for half an hour
              description: No group or slice is counting. pmcctl resume ends the pause.

  - name: an exporter is known under any job's name, for as long as it is down
    interval: 1m
    input_series:
      - {series: 'up{job="pods",instance="n1"}', values: 1x5 0x175}
      - {series: 'pmc_exporter_build_info{job="pods",instance="n1"}', values: 1x5 stale}
      - {series: 'up{job="pods",instance="never:10762"}', values: 0x180}
      - {series: 'up{job="pods",instance="another:9100"}', values: 1x5 0x175}
    alert_rule_test:
      - alertname: PmcExporterDown
        eval_time: 3h
        exp_alerts:
          - exp_labels: {severity: warning, job: pods, instance: n1}
            exp_annotations:
              summary: n1 does not answer scrapes
              description: Prometheus's page of targets has the error.
          - exp_labels: {severity: warning, job: pods, instance: "never:10762"}
            exp_annotations:
              summary: never:10762 does not answer scrapes
              description: Prometheus's page of targets has the error.

  - name: lost counts, until a reset
    interval: 1m
    input_series:
      - {series: 'pmc_unavailable{instance="n1",name="boxes",item="records",reason="lost"}', values: 1x19 stale}
      - {series: 'pmc_unavailable{instance="n1",name="boxes",item="totals",reason="lost"}', values: 1x19 stale}
      - {series: 'pmc_unavailable{instance="n1",name="ipc",item="all",reason="no_pmu"}', values: 1x30}
      - {series: 'pmc_unavailable{job="pmcctl",name="7.ipc",item="totals",reason="lost"}', values: 1x30}
    alert_rule_test:
      - alertname: PmcCountsLost
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, name: boxes, reason: lost}
            exp_annotations:
              summary: boxes on n1 has lost counts, so its totals are too low
              description: pmcctl doctor, on that node, has the cause. A reset ends this alert.
      - {alertname: PmcCountsLost, eval_time: 21m, exp_alerts: []}

  - name: a workload that keeps waiting is told its worst neighbour, even one that has just come
    interval: 1m
    input_series:
      - {series: 'pmc_group_events_total{instance="n1",cgroup="/web",namespace="shop",pod="web",event="runqueue-wait-others"}', values: 0+30e9x40}
      - {series: 'pmc_group_events_total{instance="n1",cgroup="/web",namespace="shop",pod="web",event="cpu-clock"}', values: 0+30e9x40}
      - {series: 'pmc_group_waited_for_ratio{instance="n1",cgroup="/web",namespace="shop",pod="web",neighbour="/b1",neighbour_namespace="batch",neighbour_pod="b1"}', values: 0.4x19 stale}
      - {series: 'pmc_group_waited_for_ratio{instance="n1",cgroup="/web",namespace="shop",pod="web",neighbour="/b2",neighbour_namespace="batch",neighbour_pod="b2"}', values: _x20 0.4x20}
      - {series: 'pmc_group_waited_for_ratio{instance="n1",cgroup="/web",namespace="shop",pod="web",neighbour="/innocent"}', values: 0.1x40}
      - {series: 'pmc_group_events_total{instance="n1",cgroup="/db.service",event="runqueue-wait-others"}', values: 0+30e9x40}
      - {series: 'pmc_group_events_total{instance="n1",cgroup="/db.service",event="cpu-clock"}', values: 0+30e9x40}
      - {series: 'pmc_group_waited_for_ratio{instance="n1",cgroup="/db.service",neighbour="/backup.service"}', values: 0.5x40}
      - {series: 'pmc_group_events_total{instance="n1",cgroup="/one_burst",event="runqueue-wait-others"}', values: 0x26 240e9x13}
      - {series: 'pmc_group_events_total{instance="n1",cgroup="/one_burst",event="cpu-clock"}', values: 0+6e9x40}
      - {series: 'pmc_group_waited_for_ratio{instance="n1",cgroup="/one_burst",neighbour="/b"}', values: _x27 4 stale}
      - {series: 'pmc_group_events_total{instance="n1",cgroup="/nearly_idle",event="runqueue-wait-others"}', values: 0+1e9x40}
      - {series: 'pmc_group_events_total{instance="n1",cgroup="/nearly_idle",event="cpu-clock"}', values: 0+1e9x40}
      - {series: 'pmc_group_waited_for_ratio{instance="n1",cgroup="/nearly_idle",neighbour="/b"}', values: 0.02x40}
      - {series: 'pmc_group_events_total{instance="n1",cgroup="/many_threads",event="runqueue-wait-others"}', values: 0+30e9x40}
      - {series: 'pmc_group_events_total{instance="n1",cgroup="/many_threads",event="cpu-clock"}', values: 0+3000e9x40}
      - {series: 'pmc_group_waited_for_ratio{instance="n1",cgroup="/many_threads",neighbour="/b"}', values: 0.5x40}
    alert_rule_test:
      - {alertname: PmcWaitingForNeighbour, eval_time: 10m, exp_alerts: []}
      - alertname: PmcWaitingForNeighbour
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, cgroup: /web, namespace: shop, pod: web, neighbour: /b2, neighbour_namespace: batch, neighbour_pod: b2}
            exp_annotations:
              summary: shop/web on n1 keeps waiting for a CPU, mostly for batch/b2
              description: Raise its CPU request or weight, or move one of the two. pmcctl why has the figures.
          - exp_labels: {severity: warning, instance: n1, cgroup: /db.service, neighbour: /backup.service}
            exp_annotations:
              summary: /db.service on n1 keeps waiting for a CPU, mostly for /backup.service
              description: Raise its CPU request or weight, or move one of the two. pmcctl why has the figures.

  - name: a job that keeps arming one group with other labels does not make the alert fail
    interval: 1m
    input_series:
      - {series: 'pmc_group_events_total{instance="n1",group="7.a",neighbour_pod="a",event="runqueue-wait-others"}', values: 0+30e9x30}
      - {series: 'pmc_group_events_total{instance="n1",group="7.a",neighbour_pod="a",event="cpu-clock"}', values: 0+30e9x30}
      - {series: 'pmc_group_events_total{instance="n1",group="7.a",neighbour_pod="b",event="runqueue-wait-others"}', values: 0+30e9x30}
      - {series: 'pmc_group_events_total{instance="n1",group="7.a",neighbour_pod="b",event="cpu-clock"}', values: 0+30e9x30}
      - {series: 'pmc_group_events_total{instance="n1",group="7.a",severity="a",event="runqueue-wait-others"}', values: 0+30e9x30}
      - {series: 'pmc_group_events_total{instance="n1",group="7.a",severity="a",event="cpu-clock"}', values: 0+30e9x30}
      - {series: 'pmc_group_events_total{instance="n1",group="7.a",severity="b",event="runqueue-wait-others"}', values: 0+30e9x30}
      - {series: 'pmc_group_events_total{instance="n1",group="7.a",severity="b",event="cpu-clock"}', values: 0+30e9x30}
      - {series: 'pmc_group_waited_for_ratio{instance="n1",group="7.a",severity="a",neighbour="/b"}', values: 0.5x30}
      - {series: 'pmc_group_waited_for_ratio{instance="n1",group="7.a",severity="b",neighbour="/b"}', values: 0.5x30}
    alert_rule_test:
      - alertname: PmcWaitingForNeighbour
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, group: 7.a, neighbour: /b}
            exp_annotations:
              summary: 7.a on n1 keeps waiting for a CPU, mostly for /b
              description: Raise its CPU request or weight, or move one of the two. pmcctl why has the figures.

  - name: one core is preempted on n1, and all of them on a node that is merely busy
    interval: 1m
    input_series:
      - {series: 'pmc_slice_preempted_total{instance="n1",cpu="0"}', values: 0+3x30}
      - {series: 'pmc_slice_runs_total{instance="n1",cpu="0"}', values: 0+57x30}
      - {series: 'pmc_slice_preempted_total{instance="n1",cpu="1"}', values: 0+60x30}
      - {series: 'pmc_slice_runs_total{instance="n1",cpu="1"}', values: 0+0x30}
      - {series: 'pmc_slice_preempted_total{instance="busy",cpu="0"}', values: 0+30x30}
      - {series: 'pmc_slice_runs_total{instance="busy",cpu="0"}', values: 0+30x30}
      - {series: 'pmc_slice_preempted_total{instance="busy",cpu="1"}', values: 0+45x30}
      - {series: 'pmc_slice_runs_total{instance="busy",cpu="1"}', values: 0+15x30}
    alert_rule_test:
      - {alertname: PmcCorePreempted, eval_time: 10m, exp_alerts: []}
      - alertname: PmcCorePreempted
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, cpu: 1}
            exp_annotations:
              summary: CPU 1 of n1 is preempted in 100% of its runs
              description: Look for a task that is pinned there, or has a real-time priority.

  - name: a node that has been slow from boot, but not one of another model, or one that has become busy
    interval: 1m
    input_series:
      - {series: 'pmc_slice_runs_total{instance="n1"}', values: 0+60x60}
      - {series: 'pmc_slice_tsc_ticks_total{instance="n1"}', values: 0+6000x60}
      - {series: 'pmc_slice_errors_total{instance="n1"}', values: 0x60}
      - {series: 'pmc_slice_info{instance="n1",iterations="8"}', values: 1x60}
      - {series: 'pmc_tsc_frequency_hertz{instance="n1"}', values: 128x60}
      - {series: 'pmc_cpu_info{instance="n1",model="A"}', values: 1x60}
      - {series: 'pmc_slice_runs_total{instance="n2"}', values: 0+60x60}
      - {series: 'pmc_slice_tsc_ticks_total{instance="n2"}', values: 0+6000x60}
      - {series: 'pmc_slice_errors_total{instance="n2"}', values: 0x60}
      - {series: 'pmc_slice_info{instance="n2",iterations="8"}', values: 1x60}
      - {series: 'pmc_tsc_frequency_hertz{instance="n2"}', values: 128x60}
      - {series: 'pmc_cpu_info{instance="n2",model="A"}', values: 1x60}
      - {series: 'pmc_slice_runs_total{instance="slow"}', values: 0+60x60}
      - {series: 'pmc_slice_tsc_ticks_total{instance="slow"}', values: 0+8400x60}
      - {series: 'pmc_slice_errors_total{instance="slow"}', values: 0x60}
      - {series: 'pmc_slice_info{instance="slow",iterations="8"}', values: 1x60}
      - {series: 'pmc_tsc_frequency_hertz{instance="slow"}', values: 128x60}
      - {series: 'pmc_cpu_info{instance="slow",model="A"}', values: 1x60}
      - {series: 'pmc_slice_runs_total{instance="now_busy"}', values: 0+60x60}
      - {series: 'pmc_slice_tsc_ticks_total{instance="now_busy"}', values: 0+6000x19 120000+8400x40}
      - {series: 'pmc_slice_errors_total{instance="now_busy"}', values: 0x60}
      - {series: 'pmc_slice_info{instance="now_busy",iterations="8"}', values: 1x60}
      - {series: 'pmc_tsc_frequency_hertz{instance="now_busy"}', values: 128x60}
      - {series: 'pmc_cpu_info{instance="now_busy",model="A"}', values: 1x60}
      - {series: 'pmc_slice_runs_total{instance="other_model"}', values: 0+60x60}
      - {series: 'pmc_slice_tsc_ticks_total{instance="other_model"}', values: 0+18000x60}
      - {series: 'pmc_slice_errors_total{instance="other_model"}', values: 0x60}
      - {series: 'pmc_slice_info{instance="other_model",iterations="8"}', values: 1x60}
      - {series: 'pmc_tsc_frequency_hertz{instance="other_model"}', values: 128x60}
      - {series: 'pmc_cpu_info{instance="other_model",model="B"}', values: 1x60}
    alert_rule_test:
      - {alertname: PmcSlowNode, eval_time: 10m, exp_alerts: []}
      - {alertname: PmcAllCoresSlow, eval_time: 1h, exp_alerts: []}
      - alertname: PmcSlowNode
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, instance: slow, model: A, iterations: 8}
            exp_annotations:
              summary: slow takes 1.40 times as long as other nodes with A
              description: Compare its firmware settings, power cap, cooling and frequency governor with theirs.

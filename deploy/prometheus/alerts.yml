# These need rules.yml. Those about cores and slow nodes also need a slice with a workload.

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

      - alert: PmcNotMeasured
        expr: count without (item) (pmc_unavailable{reason=~"permission|limit",job!="pmcctl"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.name }} on {{ $labels.instance }} is not measured in full: {{ $labels.reason }}
          description: pmcctl doctor, on that node, has the cause and the remedy.

      - alert: PmcCountsLost
        expr: count without (item) (pmc_unavailable{reason="lost",job!="pmcctl"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.instance }} has lost counts, so its totals are too low"
          description: pmcctl doctor, on that node, has the cause. A reset ends this alert.

      # The range takes the place of `for`, which would begin again with each new neighbour.
      # A job's own labels of these names are dropped, or it could make the rule fail for everyone.
      - alert: PmcWaitingForNeighbour
        expr: |
          max without (neighbour, neighbour_namespace, neighbour_pod, severity) (
            min_over_time(group:pmc_wait_for_others_share:rate5m[15m]) > 0.2
              and group:pmc_wait_for_others_share:rate5m offset 15m
              and ignoring (event) group:pmc_events:rate5m{event="runqueue-wait-others"} / 1e9 > 0.1
          ) * ignoring (neighbour, neighbour_namespace, neighbour_pod) group_right ()
            group without (socket, severity) (
              topk without (neighbour, neighbour_namespace, neighbour_pod, socket, severity) (
                1, sum_over_time(pmc_group_waited_for_ratio[15m])))
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod }}
            {{- else }}{{ or $labels.cgroup $labels.group }}{{ end }} on {{ $labels.instance }}
            keeps waiting for a CPU, mostly for
            {{ if $labels.neighbour_pod }}{{ $labels.neighbour_namespace }}/{{ $labels.neighbour_pod }}
            {{- else }}{{ $labels.neighbour }}{{ end }}
          description: Raise its CPU request or weight, or move one of the two. pmcctl why has the figures.

      # Not a rate: one wrong answer matters, even one from before the first scrape or a reboot.
      - alert: PmcSliceErrors
        expr: pmc_slice_errors_total > 0 or last_over_time(cpu:pmc_slice_errors:nonzero[7d])
        labels: {severity: critical}
        annotations:
          summary: "CPU {{ $labels.cpu }} of {{ $labels.instance }} computed a wrong answer"
          description: Drain the node and test it. This alert lasts a week after the count is cleared.

      - alert: PmcSlowCore
        expr: cpu:pmc_slice_slowdown:rate5m > 1.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            CPU {{ $labels.cpu }} of {{ $labels.instance }} takes {{ $value | printf "%.2f" }}
            times as long as the median
          description: Look for throttling, a busy sibling thread or a noisy neighbour.

      # Where most CPUs lose runs, the node is merely busy.
      - alert: PmcCorePreempted
        expr: |
          cpu:pmc_slice_preempted_share:rate5m > 0.25 unless ignoring (cpu)
            quantile without (cpu) (0.5, cpu:pmc_slice_preempted_share:rate5m > bool 0.25) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            CPU {{ $labels.cpu }} of {{ $labels.instance }} is preempted in
            {{ $value | humanizePercentage }} of its runs
          description: Look for a task that is pinned there, or has a real-time priority.

      - alert: PmcNicErrors
        expr: |
          rate(pmc_nic_receive_errors_total[5m]) > 0 or rate(pmc_nic_transmit_errors_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} keeps counting errors"
          description: pmc_nic_stat tells which kind. Check the cable and the switch port.

      # Linux counts a packet of an unknown protocol as a drop, so a trickle is normal.
      - alert: PmcNicDrops
        expr: |
          rate(pmc_nic_receive_drops_total[5m]) > 10
            > 0.001 * rate(pmc_nic_receive_packets_total[5m])
          or
          rate(pmc_nic_transmit_drops_total[5m]) > 10
            > 0.001 * rate(pmc_nic_transmit_packets_total[5m])
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.device }} on {{ $labels.instance }} drops {{ $value | printf "%.0f" }}
            packets a second
          description: pmc_nic_stat tells where. Look at ring sizes, and at the CPUs that serve it.

      - alert: PmcCollectorFailing
        expr: pmc_scrape_collector_success == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.collector }} collector fails on {{ $labels.instance }}"
          description: The daemon's log has the cause and the remedy.

      - alert: PmcReloadFailed
        expr: pmc_exporter_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its new configuration, and runs on the old one"
          description: The daemon's log has the error. Fix the file before the daemon next starts.

      - alert: PmcPaused
        expr: pmc_paused == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has been paused for half an hour"
          description: No group or slice is counting. pmcctl resume ends the pause.

      # A target is ours if it has served our series, or is in this alert already. One that has
      # never answered is known by our port, or by the job's name in the shipped configurations.
      - alert: PmcExporterDown
        expr: |
          up == 0 and on (cluster, job, instance) (
            last_over_time(pmc_exporter_build_info[1h])
            or last_over_time(ALERTS{alertname="PmcExporterDown"}[1h])
            or up{instance=~".+:10762"} or up{job="pmc"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes"
          description: Prometheus's page of targets has the error.

  # These read a day of samples, so they run less often.
  - name: pmc_alerts_against_the_past
    interval: 1m
    rules:
      # A port that was never up is a spare, and a bridge or a tunnel goes down when it is not used.
      - alert: PmcLinkDown
        expr: |
          pmc_nic_up == 0 and max_over_time(pmc_nic_up[1d]) == 1
            unless ignoring (driver, firmware, state, physical_state, link_layer)
              pmc_nic_info{driver=~"bridge|openvswitch|veth|tun|dummy"}
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The link of {{ $labels.device }} on {{ $labels.instance }} went down"
          description: Check the cable and the switch port. This alert ends a day after it was last up.

      # The factor leaves room for the lower turbo clock of a node that is merely busy.
      - alert: PmcAllCoresSlow
        expr: |
          slice:pmc_slice_ticks_per_run:min_rate5m
            / quantile_over_time(0.25, slice:pmc_slice_ticks_per_run:min_rate5m[1d]) > 1.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            Even the fastest CPU of {{ $labels.instance }} takes {{ $value | printf "%.2f" }}
            times as long as usual
          description: Look for a power cap, failed cooling or a changed frequency governor.

      # The best of a day, since a busy node has a lower turbo clock than its idle peers.
      - alert: PmcSlowNode
        expr: |
          min_over_time(slice:pmc_slice_slowdown_in_fleet:min_rate5m[1d]) > 1.25
            and slice:pmc_slice_slowdown_in_fleet:min_rate5m
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} takes {{ $value | printf "%.2f" }} times as long as
            other nodes with {{ $labels.model }}
          description: Compare its firmware settings, power cap, cooling and frequency governor with theirs.

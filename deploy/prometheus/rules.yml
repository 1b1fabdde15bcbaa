# The presets' formulas. Each gives a series for every group that counts its events, whatever the
# group's name, and none while its divisor is zero. A node is known by its cluster, job and instance.

groups:
  - name: pmc_groups
    rules:
      # An event that is in several sets is scaled in each, so those are averaged and not added.
      # What `pmcctl push` sent is final, and has no rate.
      - record: group:pmc_events:rate5m
        expr: |
          avg without (set) (
            sum without (cpu, socket, pmu, unit) (
              rate(pmc_group_events_total{job!="pmcctl"}[5m])))

      - record: group:pmc_instructions_per_cycle:rate5m
        expr: |
          group:pmc_events:rate5m{event="instructions"}
            / ignoring (event) (group:pmc_events:rate5m{event="cycles"} > 0)

      # cache-misses is the last level on Intel, L2 on AMD, and L1 on Arm and POWER: "level" tells.
      # The second half of this rule is for nodes that do not say.
      - record: group:pmc_cache_misses_per_reference:rate5m
        expr: |
          group:pmc_events:rate5m{event="cache-misses"}
            / ignoring (event) (group:pmc_events:rate5m{event="cache-references"} > 0)
            * on (cluster, job, instance) group_left (level)
              group by (cluster, job, instance, level) (pmc_cache_level_info)
          or ignoring (level)
            group:pmc_events:rate5m{event="cache-misses"}
              / ignoring (event) (group:pmc_events:rate5m{event="cache-references"} > 0)

      - record: group:pmc_branch_misses_per_branch:rate5m
        expr: |
          group:pmc_events:rate5m{event="branch-misses"}
            / ignoring (event) (group:pmc_events:rate5m{event="branches"} > 0)

      - record: group:pmc_misses_per_thousand_instructions:rate5m
        expr: |
          1000 * group:pmc_events:rate5m{event="cache-misses"}
            / ignoring (event) group_left () (group:pmc_events:rate5m{event="instructions"} > 0)
            * on (cluster, job, instance) group_left (level)
              group by (cluster, job, instance, level) (pmc_cache_level_info)
          or ignoring (level)
            1000 * group:pmc_events:rate5m{event=~".+-misses"}
              / ignoring (event) group_left () (group:pmc_events:rate5m{event="instructions"} > 0)

      - record: group:pmc_stalls_per_cycle:rate5m
        expr: |
          group:pmc_events:rate5m{event=~"stalled-cycles-.+|CYCLE_ACTIVITY:STALLS_TOTAL"}
            / ignoring (event) group_left () (group:pmc_events:rate5m{event="cycles"} > 0)

      - record: group:pmc_migrations_per_switch:rate5m
        expr: |
          group:pmc_events:rate5m{event="cpu-migrations"}
            / ignoring (event) (group:pmc_events:rate5m{event="context-switches"} > 0)

      # The first two are the clock while busy; the last includes idle time.
      - record: group:pmc_clock_hertz:rate5m
        expr: |
          (
              group:pmc_events:rate5m{event="msr/aperf/"}
                / ignoring (event) (group:pmc_events:rate5m{event="msr/mperf/"} > 0)
            or
              group:pmc_events:rate5m{event="cycles"}
                / ignoring (event) (group:pmc_events:rate5m{event="ref-cycles"} > 0)
          ) * on (cluster, job, instance) group_left ()
            max by (cluster, job, instance) (pmc_tsc_frequency_hertz)
          or
            1e9 * group:pmc_events:rate5m{event="cycles"}
              / ignoring (event) (group:pmc_events:rate5m{event="cpu-clock"} > 0)

      - record: group:pmc_power_watts:rate5m
        expr: group:pmc_events:rate5m{event=~"power/energy-.+"}

      - record: group:pmc_memory_bytes:rate5m
        expr: |
          2^20 * sum without (event) (
            group:pmc_events:rate5m{event=~"uncore_imc.*/(cas_count|data)_(read|write)s?/"})

      # Below 1, the events took turns on the PMU and their totals are estimates.
      - record: set:pmc_running_per_enabled:rate5m
        expr: |
          sum without (cpu, socket) (rate(pmc_group_running_seconds_total[5m]))
            / (sum without (cpu, socket) (rate(pmc_group_enabled_seconds_total[5m])) > 0)

      # The rest need kube-state-metrics. Of its replicas, or of a pod's names, one is taken.
      - record: container:pmc_kubernetes_names:info
        expr: |
          topk by (container_id) (1, group by (container_id, namespace, pod, container) (
            label_replace({__name__=~"kube_pod_(init_)?container_info",container_id!=""},
                          "container_id", "$1", "container_id", ".*://(.*)")))

      - record: pod:pmc_kubernetes_names:info
        expr: |
          topk by (pod_uid) (1, group by (pod_uid, namespace, pod) (
            label_replace(kube_pod_info, "pod_uid", "$1", "uid", "(.*)")))

      # A cgroup includes those below it, so where several share an id the largest is the whole.
      - record: container:pmc_events:rate5m
        expr: |
          max without (cgroup, systemd_unit) (group:pmc_events:rate5m{container_id!=""})
            * on (container_id) group_left (namespace, pod, container)
              container:pmc_kubernetes_names:info

      # From the pod's own cgroup where the group has it, or else the sum of its containers.
      - record: pod:pmc_events:rate5m
        expr: |
          (
              max without (cgroup, systemd_unit, container) (
                group:pmc_events:rate5m{pod_uid!="",container_id=""})
            or
              sum without (container_id) (max without (cgroup, systemd_unit, container) (
                group:pmc_events:rate5m{pod_uid!="",container_id!=""}))
          ) * on (pod_uid) group_left (namespace, pod) pod:pmc_kubernetes_names:info

  - name: pmc_slices
    rules:
      # Only slices with a workload count errors, which leaves out those that observe.
      - record: cpu:pmc_slice_ticks_per_run:rate5m
        expr: |
          rate(pmc_slice_tsc_ticks_total[5m]) / (rate(pmc_slice_runs_total[5m]) > 0)
            and pmc_slice_errors_total

      # 1.3 means that the same work takes 30% longer here than on the node's median CPU. Of two
      # in the middle the faster is the median, so that a slow CPU is never its own yardstick.
      - record: cpu:pmc_slice_slowdown:rate5m
        expr: |
          cpu:pmc_slice_ticks_per_run:rate5m
            / ignoring (cpu) group_left
              max without (cpu) (
                cpu:pmc_slice_ticks_per_run:rate5m <= ignoring (cpu) group_left
                  quantile without (cpu) (0.5, cpu:pmc_slice_ticks_per_run:rate5m))

      # With what the run consists of, so that a slice that is given other work starts a new series.
      - record: slice:pmc_slice_ticks_per_run:min_rate5m
        expr: |
          min without (cpu) (cpu:pmc_slice_ticks_per_run:rate5m)
            * ignoring (workload, variant, iterations, pattern, clock, counter) group_right
              pmc_slice_info

      # Only CPUs that have erred have this series, so an alert can search a week of it cheaply.
      - record: cpu:pmc_slice_errors:nonzero
        expr: pmc_slice_errors_total > 0

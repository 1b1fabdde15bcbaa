# The presets' formulas. Each gives a series for every group that counts its events, whatever the
# group's name, and none while its divisor is zero. A node is known by its cluster, job and instance.

groups:
  - name: pmc_groups
    rules:
      # These two come first, so that the rules below have seen every sample that they have.
      # With the start time as a label, totals that begin again from zero are another series.
      - record: cgroup:pmc_events:total
        expr: |
          avg without (set) (sum without (cpu, socket, pmu, unit) (
            pmc_group_events_total{job!="pmcctl",cgroup!=""}))
            * on (cluster, job, instance, group, cgroup) group_left (start_time)
              count_values by (cluster, job, instance, group, cgroup) ("start_time",
                max by (cluster, job, instance, group, cgroup) (pmc_group_start_time_seconds))

      # The growth since these rules last ran, so that sum_over_time() is exact for any range.
      # A new cgroup grew from zero. An old one that is only new to this server gives no value yet.
      - record: cgroup:pmc_events:increase
        expr: |
          max without (start_time) (
              clamp_min(cgroup:pmc_events:total
                - on (cluster, job, instance, group, cgroup, event, start_time) group_left ()
                  max by (cluster, job, instance, group, cgroup, event, start_time) (
                    last_over_time(cgroup:pmc_events:total[15m] offset 1ms)), 0)
            or
              cgroup:pmc_events:total and on (cluster, job, instance, group, cgroup)
                pmc_group_start_time_seconds > time() - 300)

      # An event that is in several sets is scaled in each, so those are averaged and not added.
      # What `pmcctl push` sent is final, and has no rate. rate() misses what a new series counted
      # before its first scrape, so a cgroup that is younger than the window gives its total.
      - record: group:pmc_events:rate5m
        expr: |
          avg without (set) (
            sum without (cpu, socket, pmu, unit) (
                last_over_time(pmc_group_events_total{job!="pmcctl",cgroup!=""}[5m]) / 300
                  and on (cluster, job, instance, group, cgroup)
                    last_over_time(pmc_group_start_time_seconds[5m]) > time() - 300
              or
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
          group:pmc_events:rate5m{event=~"stalled-cycles-.+|CYCLE_ACTIVITY[:.]STALLS_TOTAL"}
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
          or
            sum without (metric, unit, socket, pmu) (
              avg_over_time(pmc_group_metric{job!="pmcctl",metric=~"memory_(read|write)_bytes"}[5m]))

      # 0.5 means that a cgroup waited for its neighbours for as long as it ran.
      - record: group:pmc_wait_for_others_share:rate5m
        expr: |
          group:pmc_events:rate5m{event="runqueue-wait-others"} / ignoring (event) (
            group:pmc_events:rate5m{event="runqueue-wait-others"}
              + ignoring (event) group:pmc_events:rate5m{event="cpu-clock"} > 0)

      # Below 1, the events took turns on the PMU and their totals are estimates.
      - record: set:pmc_running_per_enabled:rate5m
        expr: |
          sum without (cpu, socket) (rate(pmc_group_running_seconds_total[5m]))
            / (sum without (cpu, socket) (rate(pmc_group_enabled_seconds_total[5m])) > 0)

      # The names are kube-state-metrics' where it has them, or else the daemon's. Names that the
      # target has too were put on by service discovery, and are the exporter's own.
      - record: container:pmc_kubernetes_names:info
        expr: |
          topk by (container_id) (1, group by (container_id, namespace, pod, container) (
              label_replace({__name__=~"kube_pod_(init_)?container_info",container_id!=""},
                            "container_id", "$1", "container_id", ".*://(.*)")
            or on (container_id)
              group:pmc_events:rate5m{container_id!="",namespace!="",container!=""}
                unless on (cluster, job, instance, pod) last_over_time(up[10m])))

      # The first scrape after an outage has all the growth since, and no rate yet.
      - record: pod:pmc_kubernetes_names:info
        expr: |
          topk by (pod_uid) (1, group by (pod_uid, namespace, pod) (
              label_replace(kube_pod_info, "pod_uid", "$1", "uid", "(.*)")
            or on (pod_uid)
              (group:pmc_events:rate5m{pod_uid!="",namespace!=""}
                or cgroup:pmc_events:increase{pod_uid!="",namespace!=""})
                unless on (cluster, job, instance, pod) last_over_time(up[10m])))

      # Of the groups that count an event for a pod, the rules below take one, so that their series
      # add up. It is the one with the largest count, and it stays for as long as it runs: groups
      # can show the same work in different scrapes.
      - record: pod:pmc_chosen_group:info
        expr: |
          group by (cluster, job, instance, pod_uid, event, group) (
              group:pmc_events:rate5m{pod_uid!=""}
                and on (cluster, job, instance, pod_uid, event, group) pod:pmc_chosen_group:info offset 1ms
                and on (cluster, job, instance, group) pmc_group_state{state="running"}
            or on (cluster, pod_uid, event)
              topk by (cluster, pod_uid, event) (1, group:pmc_events:rate5m{pod_uid!=""})
            or on (cluster, pod_uid, event)
              topk by (cluster, pod_uid, event) (1, cgroup:pmc_events:increase{pod_uid!=""}))

      # A cgroup includes those below it, so where several share an id the largest is the whole.
      # A group of pods has no containers, so the chosen group is only preferred here.
      - record: container:pmc_events:rate5m
        expr: |
          (
              max without (cgroup, systemd_unit, namespace, pod, container) (
                group:pmc_events:rate5m{container_id!=""})
                and on (cluster, job, instance, pod_uid, event, group) pod:pmc_chosen_group:info
            or on (cluster, container_id, event)
              topk by (cluster, container_id, event) (1,
                max without (cgroup, systemd_unit, namespace, pod, container) (
                  group:pmc_events:rate5m{container_id!=""}))
          ) * on (container_id) group_left (namespace, pod, container)
            container:pmc_kubernetes_names:info

      # From the pod's own cgroup where the group has it, or else the sum of its containers.
      # Names are taken off first: a sandbox that waited long for its pod's image has none, and two
      # series that the join made equal would fail the rule for every pod.
      - record: pod:pmc_events:rate5m
        expr: |
          (
              max without (cgroup, systemd_unit, namespace, pod, container) (
                group:pmc_events:rate5m{pod_uid!="",container_id=""})
            or
              sum without (container_id) (max without (cgroup, systemd_unit, namespace, pod, container) (
                group:pmc_events:rate5m{pod_uid!="",container_id!=""}))
          ) * on (pod_uid) group_left (namespace, pod) pod:pmc_kubernetes_names:info
            and on (cluster, job, instance, pod_uid, event, group) pod:pmc_chosen_group:info

      - record: pod:pmc_events:increase
        expr: |
          (
              max without (cgroup, systemd_unit, namespace, pod, container) (
                cgroup:pmc_events:increase{pod_uid!="",container_id=""})
            or
              sum without (container_id) (max without (cgroup, systemd_unit, namespace, pod, container) (
                cgroup:pmc_events:increase{pod_uid!="",container_id!=""}))
          ) * on (pod_uid) group_left (namespace, pod) pod:pmc_kubernetes_names:info
            and on (cluster, job, instance, pod_uid, event, group) pod:pmc_chosen_group:info

  - name: pmc_slices
    rules:
      # On a hybrid CPU, any group that keeps CPUs apart tells which kind of core each one is.
      - record: cpu:pmc_core_kind:info
        expr: |
          topk by (cluster, job, instance, cpu) (1, group by (cluster, job, instance, cpu, pmu) (
            pmc_group_events_total{cpu!="",pmu=~"cpu_.+|armv.+"}))

      # Only slices with a workload count errors, which leaves out those that observe.
      - record: cpu:pmc_slice_ticks_per_run:rate5m
        expr: |
          (
              rate(pmc_slice_tsc_ticks_total[5m]) / (rate(pmc_slice_runs_total[5m]) > 0)
                * on (cluster, job, instance, cpu) group_left (pmu) cpu:pmc_core_kind:info
            or ignoring (pmu)
              rate(pmc_slice_tsc_ticks_total[5m]) / (rate(pmc_slice_runs_total[5m]) > 0)
          ) and ignoring (pmu) pmc_slice_errors_total

      # 1.3 means that the same work takes 30% longer here than on the node's median CPU of its
      # kind. Of two in the middle the faster is taken, so that a slow CPU is not compared with itself.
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
          min without (cpu, pmu) (cpu:pmc_slice_ticks_per_run:rate5m)
            * ignoring (workload, variant, iterations, pattern, clock, counter) group_right
              pmc_slice_info

      # Ticks would not do between nodes: on Arm, the board sets their rate.
      - record: slice:pmc_slice_seconds_per_run:min_rate5m
        expr: |
          slice:pmc_slice_ticks_per_run:min_rate5m
            / on (cluster, job, instance) group_left ()
              max by (cluster, job, instance) (pmc_tsc_frequency_hertz)
            * on (cluster, job, instance) group_left (model)
              topk by (cluster, job, instance) (1, pmc_cpu_info)

      # The same against the median of the nodes that do the same work on the same model of CPU.
      - record: slice:pmc_slice_slowdown_in_fleet:min_rate5m
        expr: |
          slice:pmc_slice_seconds_per_run:min_rate5m
            / on (cluster, model, slice, workload, variant, iterations) group_left ()
              max by (cluster, model, slice, workload, variant, iterations) (
                slice:pmc_slice_seconds_per_run:min_rate5m
                  <= on (cluster, model, slice, workload, variant, iterations) group_left ()
                    quantile by (cluster, model, slice, workload, variant, iterations) (
                      0.5, slice:pmc_slice_seconds_per_run:min_rate5m))

      # A preempted run is not timed, so a CPU that loses all its runs never looks slow.
      - record: cpu:pmc_slice_preempted_share:rate5m
        expr: |
          rate(pmc_slice_preempted_total[5m])
            / (rate(pmc_slice_preempted_total[5m]) + rate(pmc_slice_runs_total[5m]) > 0)

      # Only CPUs that have erred have this series, so an alert can search a week of it cheaply.
      - record: cpu:pmc_slice_errors:nonzero
        expr: pmc_slice_errors_total > 0

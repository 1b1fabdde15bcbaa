# For `promtool test rules`. Series gain a round amount each minute, so the answers can be checked
# by hand.
rule_files: [../../../deploy/prometheus/rules.yml]

tests:
  - name: CPUs and PMUs add up, and sets that repeat an event do not
    interval: 1m
    input_series:
      - {series: 'pmc_group_events_total{group="a",event="instructions",cpu="0",pmu="cpu_core"}', values: 0+180x10}
      - {series: 'pmc_group_events_total{group="a",event="instructions",cpu="1",pmu="cpu_atom"}', values: 0+60x10}
      - {series: 'pmc_group_events_total{group="a",event="cycles",cpu="0",pmu="cpu_core"}', values: 0+60x10}
      - {series: 'pmc_group_events_total{group="a",event="cycles",cpu="1",pmu="cpu_atom"}', values: 0+60x10}
      - {series: 'pmc_group_events_total{group="7.b",job_id="7",event="instructions",set="0"}', values: 0+60x10}
      - {series: 'pmc_group_events_total{group="7.b",job_id="7",event="instructions",set="1"}', values: 0+60x10}
      - {series: 'pmc_group_events_total{group="7.b",job_id="7",event="cycles",set="0"}', values: 0+120x10}
      - {series: 'pmc_group_events_total{group="stopped",event="instructions"}', values: 5x10}
      - {series: 'pmc_group_events_total{group="stopped",event="cycles"}', values: 5x10}
    promql_expr_test:
      - expr: group:pmc_events:rate5m{event="instructions"} + 0
        eval_time: 10m
        exp_samples:
          - {labels: '{group="a",event="instructions"}', value: 4}
          - {labels: '{group="7.b",job_id="7",event="instructions"}', value: 1}
          - {labels: '{group="stopped",event="instructions"}', value: 0}
      - expr: group:pmc_instructions_per_cycle:rate5m + 0
        eval_time: 10m
        exp_samples:
          - {labels: '{group="a"}', value: 2}
          - {labels: '{group="7.b",job_id="7"}', value: 0.5}

  - name: misses, stalls and migrations
    interval: 1m
    input_series:
      - {series: 'pmc_group_events_total{event="instructions"}', values: 0+60000x10}
      - {series: 'pmc_group_events_total{event="cycles"}', values: 0+960x10}
      - {series: 'pmc_group_events_total{event="cache-references"}', values: 0+480x10}
      - {series: 'pmc_group_events_total{event="cache-misses"}', values: 0+120x10}
      - {series: 'pmc_group_events_total{event="branches"}', values: 0+1920x10}
      - {series: 'pmc_group_events_total{event="branch-misses"}', values: 0+240x10}
      - {series: 'pmc_group_events_total{event="dTLB-load-misses"}', values: 0+60x10}
      - {series: 'pmc_group_events_total{event="stalled-cycles-backend"}', values: 0+480x10}
      - {series: 'pmc_group_events_total{event="CYCLE_ACTIVITY:STALLS_TOTAL"}', values: 0+240x10}
      - {series: 'pmc_group_events_total{event="context-switches"}', values: 0+960x10}
      - {series: 'pmc_group_events_total{event="cpu-migrations"}', values: 0+60x10}
    promql_expr_test:
      - expr: group:pmc_cache_misses_per_reference:rate5m + 0
        eval_time: 10m
        exp_samples: [{labels: '{}', value: 0.25}]
      - expr: group:pmc_branch_misses_per_branch:rate5m + 0
        eval_time: 10m
        exp_samples: [{labels: '{}', value: 0.125}]
      - expr: round(group:pmc_misses_per_thousand_instructions:rate5m, 1 / 1024)
        eval_time: 10m
        exp_samples:
          - {labels: '{event="cache-misses"}', value: 2}
          - {labels: '{event="branch-misses"}', value: 4}
          - {labels: '{event="dTLB-load-misses"}', value: 1}
      - expr: group:pmc_stalls_per_cycle:rate5m + 0
        eval_time: 10m
        exp_samples:
          - {labels: '{event="stalled-cycles-backend"}', value: 0.5}
          - {labels: '{event="CYCLE_ACTIVITY:STALLS_TOTAL"}', value: 0.25}
      - expr: group:pmc_migrations_per_switch:rate5m + 0
        eval_time: 10m
        exp_samples: [{labels: '{}', value: 0.0625}]

  - name: the clock, by each of the frequency preset's choices
    interval: 1m
    input_series:
      - {series: pmc_tsc_frequency_hertz, values: 2000000000x10}
      - {series: 'pmc_group_events_total{group="msr",event="msr/aperf/"}', values: 0+180x10}
      - {series: 'pmc_group_events_total{group="msr",event="msr/mperf/"}', values: 0+120x10}
      - {series: 'pmc_group_events_total{group="ref",event="cycles"}', values: 0+60x10}
      - {series: 'pmc_group_events_total{group="ref",event="ref-cycles"}', values: 0+120x10}
      - {series: 'pmc_group_events_total{group="wall",event="cycles"}', values: 0+240x10}
      - {series: 'pmc_group_events_total{group="wall",event="cpu-clock"}', values: 0+60x10}
    promql_expr_test:
      - expr: group:pmc_clock_hertz:rate5m + 0
        eval_time: 10m
        exp_samples:
          - {labels: '{group="msr"}', value: 3e9}
          - {labels: '{group="ref"}', value: 1e9}
          - {labels: '{group="wall"}', value: 4e9}

  - name: power and memory traffic, over all packages
    interval: 1m
    input_series:
      - {series: 'pmc_group_events_total{event="power/energy-pkg/",unit="Joules",socket="0"}', values: 0+6000x10}
      - {series: 'pmc_group_events_total{event="power/energy-pkg/",unit="Joules",socket="1"}', values: 0+3000x10}
      - {series: 'pmc_group_events_total{event="uncore_imc/cas_count_read/",unit="MiB",pmu="uncore_imc_0"}', values: 0+60x10}
      - {series: 'pmc_group_events_total{event="uncore_imc/cas_count_read/",unit="MiB",pmu="uncore_imc_1"}', values: 0+60x10}
      - {series: 'pmc_group_events_total{event="uncore_imc/cas_count_write/",unit="MiB",pmu="uncore_imc_0"}', values: 0+120x10}
    promql_expr_test:
      - expr: group:pmc_power_watts:rate5m + 0
        eval_time: 10m
        exp_samples: [{labels: '{event="power/energy-pkg/"}', value: 150}]
      - expr: group:pmc_memory_bytes:rate5m + 0
        eval_time: 10m
        exp_samples: [{labels: '{}', value: 4194304}]

  - name: multiplexing
    interval: 1m
    input_series:
      - {series: 'pmc_group_enabled_seconds_total{set="0",cpu="0"}', values: 0+60x10}
      - {series: 'pmc_group_enabled_seconds_total{set="0",cpu="1"}', values: 0+60x10}
      - {series: 'pmc_group_running_seconds_total{set="0",cpu="0"}', values: 0+60x10}
      - {series: 'pmc_group_running_seconds_total{set="0",cpu="1"}', values: 0+30x10}
    promql_expr_test:
      - expr: set:pmc_running_per_enabled:rate5m + 0
        eval_time: 10m
        exp_samples: [{labels: '{set="0"}', value: 0.75}]

  - name: slowdown is by the run, against the median, and for workloads only
    interval: 1m
    input_series:
      - {series: 'pmc_slice_runs_total{slice="work",cpu="0"}', values: 0+60x10}
      - {series: 'pmc_slice_runs_total{slice="work",cpu="1"}', values: 0+30x10}
      - {series: 'pmc_slice_runs_total{slice="work",cpu="2"}', values: 0+60x10}
      - {series: 'pmc_slice_tsc_ticks_total{slice="work",cpu="0"}', values: 0+6000x10}
      - {series: 'pmc_slice_tsc_ticks_total{slice="work",cpu="1"}', values: 0+3000x10}
      - {series: 'pmc_slice_tsc_ticks_total{slice="work",cpu="2"}', values: 0+9000x10}
      - {series: 'pmc_slice_errors_total{slice="work",cpu="0"}', values: 0x10}
      - {series: 'pmc_slice_errors_total{slice="work",cpu="1"}', values: 0x10}
      - {series: 'pmc_slice_errors_total{slice="work",cpu="2"}', values: 0x10}
      - {series: 'pmc_slice_runs_total{slice="system",cpu="0"}', values: 0+60x10}
      - {series: 'pmc_slice_tsc_ticks_total{slice="system",cpu="0"}', values: 0+6000x10}
    promql_expr_test:
      - expr: cpu:pmc_slice_ticks_per_run:rate5m{cpu="2"} + 0
        eval_time: 10m
        exp_samples: [{labels: '{slice="work",cpu="2"}', value: 150}]
      - expr: cpu:pmc_slice_slowdown:rate5m + 0
        eval_time: 10m
        exp_samples:
          - {labels: '{slice="work",cpu="0"}', value: 1}
          - {labels: '{slice="work",cpu="1"}', value: 1}
          - {labels: '{slice="work",cpu="2"}', value: 1.5}

  - name: the fastest CPU's run with the slice's work, and the CPUs that have erred
    interval: 1m
    input_series:
      - {series: 'pmc_slice_runs_total{cpu="0"}', values: 0+60x10}
      - {series: 'pmc_slice_runs_total{cpu="1"}', values: 0+60x10}
      - {series: 'pmc_slice_tsc_ticks_total{cpu="0"}', values: 0+6000x10}
      - {series: 'pmc_slice_tsc_ticks_total{cpu="1"}', values: 0+9000x10}
      - {series: 'pmc_slice_errors_total{cpu="0"}', values: 0x10}
      - {series: 'pmc_slice_errors_total{cpu="1"}', values: 2x10}
      - {series: 'pmc_slice_info{workload="crc32",iterations="8"}', values: 1x10}
    promql_expr_test:
      - expr: slice:pmc_slice_ticks_per_run:min_rate5m + 0
        eval_time: 10m
        exp_samples: [{labels: '{workload="crc32",iterations="8"}', value: 100}]
      - expr: cpu:pmc_slice_errors:nonzero + 0
        eval_time: 10m
        exp_samples: [{labels: '{cpu="1"}', value: 2}]

  - name: a mixed fleet's cache misses say their level, where the node tells it
    interval: 1m
    input_series:
      - {series: 'pmc_cache_level_info{instance="xeon",level="llc"}', values: 1x10}
      - {series: 'pmc_cache_level_info{instance="zen",level="l2"}', values: 1x10}
      - {series: 'pmc_group_events_total{instance="xeon",event="cache-references"}', values: 0+120x10}
      - {series: 'pmc_group_events_total{instance="xeon",event="cache-misses"}', values: 0+60x10}
      - {series: 'pmc_group_events_total{instance="zen",event="cache-references"}', values: 0+240x10}
      - {series: 'pmc_group_events_total{instance="zen",event="cache-misses"}', values: 0+60x10}
      - {series: 'pmc_group_events_total{instance="zen",event="branch-misses"}', values: 0+120x10}
      - {series: 'pmc_group_events_total{instance="zen",event="instructions"}', values: 0+60x10}
      - {series: 'pmc_group_events_total{instance="old",event="cache-references"}', values: 0+480x10}
      - {series: 'pmc_group_events_total{instance="old",event="cache-misses"}', values: 0+60x10}
    promql_expr_test:
      - expr: group:pmc_cache_misses_per_reference:rate5m + 0
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="xeon",level="llc"}', value: 0.5}
          - {labels: '{instance="zen",level="l2"}', value: 0.25}
          - {labels: '{instance="old"}', value: 0.125}
      - expr: group:pmc_misses_per_thousand_instructions:rate5m + 0
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="zen",event="cache-misses",level="l2"}', value: 1000}
          - {labels: '{instance="zen",event="branch-misses"}', value: 2000}

  - name: the clock of a cgroup, in a group with labels of the user's
    interval: 1m
    input_series:
      - {series: 'pmc_tsc_frequency_hertz{instance="n1",rack="a"}', values: 2000000000x10}
      - {series: 'pmc_group_events_total{instance="n1",rack="a",cgroup="/a",team="db",event="cycles"}', values: 0+60x10}
      - {series: 'pmc_group_events_total{instance="n1",rack="a",cgroup="/a",team="db",event="ref-cycles"}', values: 0+120x10}
    promql_expr_test:
      - expr: group:pmc_clock_hertz:rate5m + 0
        eval_time: 10m
        exp_samples: [{labels: '{instance="n1",rack="a",cgroup="/a",team="db"}', value: 1e9}]

  - name: containers and pods get their names, and nothing is counted twice
    interval: 1m
    input_series:
      # Two replicas of kube-state-metrics, and a container that has not started.
      - {series: 'kube_pod_info{instance="a",uid="u1",namespace="shop",pod="web"}', values: 1x10}
      - {series: 'kube_pod_info{instance="b",uid="u1",namespace="shop",pod="web"}', values: 1x10}
      - {series: 'kube_pod_container_info{instance="a",container_id="containerd://c1",namespace="shop",pod="web",container="nginx"}', values: 1x10}
      - {series: 'kube_pod_container_info{instance="b",container_id="containerd://c1",namespace="shop",pod="web",container="nginx"}', values: 1x10}
      - {series: 'kube_pod_container_info{instance="a",namespace="shop",pod="web",container="waiting"}', values: 1x10}
      - {series: 'kube_pod_init_container_info{instance="a",container_id="cri-o://c2",namespace="shop",pod="web",container="proxy"}', values: 1x10}
      # Service discovery has put the exporter's own names on these.
      - {series: 'pmc_group_events_total{group="boxes",pod="exporter",container="pmc",cgroup="/p/c1",pod_uid="u1",container_id="c1"}', values: 0+60x10}
      - {series: 'pmc_group_events_total{group="boxes",pod="exporter",container="pmc",cgroup="/p/c2",pod_uid="u1",container_id="c2"}', values: 0+120x10}
      - {series: 'pmc_group_events_total{group="boxes",pod="exporter",container="pmc",cgroup="/docker/c3",container_id="c3"}', values: 0+600x10}
      - {series: 'pmc_group_events_total{group="tree",cgroup="/p",pod_uid="u1"}', values: 0+240x10}
      - {series: 'pmc_group_events_total{group="tree",cgroup="/p/c1",pod_uid="u1",container_id="c1"}', values: 0+120x10}
      - {series: 'pmc_group_events_total{group="tree",cgroup="/p/c1/inner",pod_uid="u1",container_id="c1"}', values: 0+60x10}
    promql_expr_test:
      - expr: count(container:pmc_kubernetes_names:info) + count(pod:pmc_kubernetes_names:info)
        eval_time: 10m
        exp_samples: [{labels: '{}', value: 3}]
      - expr: container:pmc_events:rate5m + 0
        eval_time: 10m
        exp_samples:
          - {labels: '{group="boxes",namespace="shop",pod="web",container="nginx",pod_uid="u1",container_id="c1"}', value: 1}
          - {labels: '{group="boxes",namespace="shop",pod="web",container="proxy",pod_uid="u1",container_id="c2"}', value: 2}
          - {labels: '{group="tree",namespace="shop",pod="web",container="nginx",pod_uid="u1",container_id="c1"}', value: 2}
      - expr: pod:pmc_events:rate5m + 0
        eval_time: 10m
        exp_samples:
          - {labels: '{group="boxes",namespace="shop",pod="web",pod_uid="u1"}', value: 3}
          - {labels: '{group="tree",namespace="shop",pod="web",pod_uid="u1"}', value: 4}

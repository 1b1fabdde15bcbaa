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
      - {series: 'pmc_group_events_total{event="CYCLE_ACTIVITY.STALLS_TOTAL"}', values: 0+120x10}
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
          - {labels: '{event="CYCLE_ACTIVITY.STALLS_TOTAL"}', value: 0.125}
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
      - {series: 'pmc_group_metric{metric="memory_read_bytes",unit="bytes/s"}', values: 1x10}
      - {series: 'pmc_group_metric{instance="zen",metric="memory_read_bytes",unit="bytes/s",socket="0"}', values: 300x10}
      - {series: 'pmc_group_metric{instance="zen",metric="memory_write_bytes",unit="bytes/s",socket="0"}', values: 20x10}
      - {series: 'pmc_group_metric{instance="zen",metric="memory_read_bytes",unit="bytes/s",socket="1"}', values: 1x10}
    promql_expr_test:
      - expr: group:pmc_power_watts:rate5m + 0
        eval_time: 10m
        exp_samples: [{labels: '{event="power/energy-pkg/"}', value: 150}]
      - expr: group:pmc_memory_bytes:rate5m + 0
        eval_time: 10m
        exp_samples: [{labels: '{}', value: 4194304}, {labels: '{instance="zen"}', value: 321}]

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
          - {labels: '{group="boxes",namespace="shop",pod="web",container="proxy",pod_uid="u1",container_id="c2"}', value: 2}
          - {labels: '{group="tree",namespace="shop",pod="web",container="nginx",pod_uid="u1",container_id="c1"}', value: 2}
      - expr: pod:pmc_events:rate5m + 0
        eval_time: 10m
        exp_samples:
          - {labels: '{group="tree",namespace="shop",pod="web",pod_uid="u1"}', value: 4}

  - name: the daemon's names serve without kube-state-metrics, and for a static pod with it
    interval: 1m
    input_series:
      - {series: 'kube_pod_info{uid="mirror",namespace="n",pod="etcd"}', values: 1x10}
      - {series: 'pmc_group_events_total{group="a",cgroup="/c1",container_id="c1",pod_uid="etcd",namespace="n",pod="etcd",container="app"}', values: 0+60x10}
      - {series: 'pmc_group_events_total{group="a",cgroup="/sandbox",container_id="sandbox",pod_uid="etcd",namespace="n",pod="etcd"}', values: 0+120x10}
      # These names are the exporter's own, from service discovery.
      - {series: 'up{instance="n2",namespace="n",pod="exporter",container="app"}', values: 1x10}
      - {series: 'pmc_group_events_total{group="a",cgroup="/c2",container_id="c2",pod_uid="exporter",namespace="n",pod="exporter",container="app",instance="n2"}', values: 0+60x10}
    promql_expr_test:
      - expr: pod:pmc_events:rate5m + 0
        eval_time: 10m
        exp_samples:
          - {labels: '{group="a",namespace="n",pod="etcd",pod_uid="etcd"}', value: 3}
      - expr: sum by (namespace, pod, container) (container:pmc_events:rate5m)
        eval_time: 10m
        exp_samples:
          - {labels: '{namespace="n",pod="etcd",container="app"}', value: 1}

  - name: a pod whose series do not all have names, as after a slow pull of its image, is one pod
    interval: 1m
    input_series:
      - {series: 'pmc_group_events_total{group="a",cgroup="/sandbox",container_id="sandbox",pod_uid="slow"}', values: 0+60x10}
      - {series: 'pmc_group_events_total{group="a",cgroup="/c1",container_id="c1",pod_uid="slow",namespace="n",pod="slow",container="app"}', values: 0+120x10}
      # This node's daemon was started again with --path.container-logs.
      - {series: 'pmc_group_events_total{group="a",cgroup="/c2",container_id="c2",pod_uid="late"}', values: 60x7 stale}
      - {series: 'pmc_group_events_total{group="a",cgroup="/c2",container_id="c2",pod_uid="late",namespace="n",pod="late",container="app"}', values: _x8 60x2}
      - {series: 'pmc_group_start_time_seconds{group="a",cgroup="/sandbox"}', values: 0x10}
      - {series: 'pmc_group_start_time_seconds{group="a",cgroup="/c1"}', values: 0x10}
    promql_expr_test:
      - expr: sum by (pod) (pod:pmc_events:rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{pod="slow"}', value: 3}, {labels: '{pod="late"}', value: 0}]
      - expr: sum by (pod) (container:pmc_events:rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{pod="slow"}', value: 2}, {labels: '{pod="late"}', value: 0}]
      - expr: sum by (pod) (sum_over_time(pod:pmc_events:increase[1h]))
        eval_time: 10m
        exp_samples: [{labels: '{pod="slow"}', value: 1800}]

  - name: what a pod did while its node was not scraped comes with the next scrape
    interval: 1m
    input_series:
      - {series: 'pmc_group_events_total{group="a",cgroup="/c1",container_id="c1",pod_uid="web",namespace="n",pod="web",container="app"}', values: 0+60x9 stale _x9 1200+60x5}
      - {series: 'pmc_group_start_time_seconds{group="a",cgroup="/c1"}', values: 0x9 stale _x9 0x5}
    promql_expr_test:
      - expr: sum by (pod) (sum_over_time(pod:pmc_events:increase[1h]))
        eval_time: 25m
        exp_samples: [{labels: '{pod="web"}', value: 1500}]

  - name: cgroups that have done their work before their first scrape, as a Job and a crash loop do
    interval: 1m
    input_series:
      - {series: 'pmc_group_events_total{group="a",cgroup="/c1",container_id="c1",pod_uid="job",namespace="n",pod="job",container="app"}', values: _x20 3000x5 stale}
      - {series: 'pmc_group_start_time_seconds{group="a",cgroup="/c1",container_id="c1",pod_uid="job",namespace="n",pod="job",container="app"}', values: _x20 1170x5 stale}
      - {series: 'pmc_group_events_total{group="a",cgroup="/c2",container_id="c2",pod_uid="loop",namespace="n",pod="loop",container="app"}', values: _x20 600x4 stale}
      - {series: 'pmc_group_start_time_seconds{group="a",cgroup="/c2",container_id="c2",pod_uid="loop",namespace="n",pod="loop",container="app"}', values: _x20 1199x4 stale}
      - {series: 'pmc_group_events_total{group="a",cgroup="/c3",container_id="c3",pod_uid="loop",namespace="n",pod="loop",container="app"}', values: _x22 300 900x4 stale}
      - {series: 'pmc_group_start_time_seconds{group="a",cgroup="/c3",container_id="c3",pod_uid="loop",namespace="n",pod="loop",container="app"}', values: _x22 1319x5 stale}
    promql_expr_test:
      - expr: sum by (pod) (pod:pmc_events:rate5m)
        eval_time: 20m
        exp_samples:
          - {labels: '{pod="job"}', value: 10}
          - {labels: '{pod="loop"}', value: 2}
      - expr: sum by (pod) (pod:pmc_events:rate5m)
        eval_time: 24m
        exp_samples:
          - {labels: '{pod="job"}', value: 10}
          - {labels: '{pod="loop"}', value: 5}
      - expr: sum by (pod) (pod:pmc_events:rate5m{pod="job"})
        eval_time: 25m
        exp_samples:
          - {labels: '{pod="job"}', value: 0}
      - expr: sum by (pod) (sum_over_time(pod:pmc_events:increase[1h]))
        eval_time: 20m
        exp_samples:
          - {labels: '{pod="job"}', value: 3000}
          - {labels: '{pod="loop"}', value: 600}
      - expr: sum by (pod) (sum_over_time(pod:pmc_events:increase[1h]))
        eval_time: 50m
        exp_samples:
          - {labels: '{pod="job"}', value: 3000}
          - {labels: '{pod="loop"}', value: 1500}

  - name: a second group that counts the same event adds nothing
    interval: 1m
    input_series:
      - {series: 'pmc_group_events_total{group="a",cgroup="/c1",container_id="c1",pod_uid="web",namespace="n",pod="web",container="app"}', values: 0+60x20}
      - {series: 'pmc_group_start_time_seconds{group="a",cgroup="/c1",container_id="c1",pod_uid="web",namespace="n",pod="web",container="app"}', values: 0x20}
      - {series: 'pmc_group_events_total{group="b",cgroup="/c1",container_id="c1",pod_uid="web",namespace="n",pod="web",container="app"}', values: _x10 30+60x10}
      - {series: 'pmc_group_start_time_seconds{group="b",cgroup="/c1",container_id="c1",pod_uid="web",namespace="n",pod="web",container="app"}', values: _x10 570x10}
    promql_expr_test:
      - expr: sum(pod:pmc_events:rate5m) + sum(container:pmc_events:rate5m)
        eval_time: 12m
        exp_samples:
          - {labels: '{}', value: 2}
      - expr: sum(pod:pmc_events:rate5m) + sum(container:pmc_events:rate5m)
        eval_time: 20m
        exp_samples:
          - {labels: '{}', value: 2}
      - expr: sum by (pod) (sum_over_time(pod:pmc_events:increase[1h]))
        eval_time: 20m
        exp_samples:
          - {labels: '{pod="web"}', value: 1200}

  - name: a pod stays with one group, though another shows the same work later, until that stops
    interval: 1m
    input_series:
      - {series: 'pmc_group_state{group="a",state="running"}', values: 1x4 stale}
      - {series: 'pmc_group_events_total{group="a",cgroup="/c1",container_id="c1",pod_uid="web",namespace="n",pod="web",container="app"}', values: 700 2000x9}
      - {series: 'pmc_group_start_time_seconds{group="a",cgroup="/c1",container_id="c1",pod_uid="web",namespace="n",pod="web",container="app"}', values: 0x10}
      - {series: 'pmc_group_state{group="b",state="running"}', values: 1x10}
      - {series: 'pmc_group_events_total{group="b",cgroup="/c1",container_id="c1",pod_uid="web",namespace="n",pod="web",container="app"}', values: _ 2001x5 2301x3}
      - {series: 'pmc_group_start_time_seconds{group="b",cgroup="/c1",container_id="c1",pod_uid="web",namespace="n",pod="web",container="app"}', values: _ 0x9}
    promql_expr_test:
      - expr: count by (group) ({__name__=~"pod:pmc_chosen_group:info|(pod|container):pmc_events:rate5m"})
        eval_time: 4m
        exp_samples: [{labels: '{group="a"}', value: 3}]
      - expr: sum(sum_over_time(pod:pmc_events:increase[1h]))
        eval_time: 10m
        exp_samples: [{labels: '{}', value: 2300}]

  - name: a young pod keeps its rate and its name while the exporter is being replaced
    interval: 1m
    input_series:
      - {series: 'pmc_group_events_total{group="a",cgroup="/c1",container_id="c1",pod_uid="web",namespace="n",pod="web",container="app"}', values: 600 stale _ 600}
      - {series: 'pmc_group_start_time_seconds{group="a",cgroup="/c1",container_id="c1",pod_uid="web",namespace="n",pod="web",container="app"}', values: 0 stale _ 0}
    promql_expr_test:
      - expr: sum by (pod) (pod:pmc_events:rate5m)
        eval_time: 2m
        exp_samples: [{labels: '{pod="web"}', value: 2}]

  - name: totals that carry on are not counted again, whatever becomes of the scrapes or the labels
    interval: 1m
    input_series:
      # The exporter is down for three minutes.
      - {series: 'pmc_group_events_total{cgroup="/down"}', values: 0+60x4 stale _x2 480+60x12}
      - {series: 'pmc_group_start_time_seconds{cgroup="/down"}', values: 0x4 stale _x2 0x12}
      # Service discovery gives each of the exporter's pods new series.
      - {series: 'pmc_group_events_total{cgroup="/rolled",revision="1"}', values: 0+60x4 stale}
      - {series: 'pmc_group_start_time_seconds{cgroup="/rolled",revision="1"}', values: 0x4 stale}
      - {series: 'pmc_group_events_total{cgroup="/rolled",revision="2"}', values: _x5 300+60x15}
      - {series: 'pmc_group_start_time_seconds{cgroup="/rolled",revision="2"}', values: _x5 0x15}
      # It had run for a day when this server first saw it.
      - {series: 'pmc_group_events_total{cgroup="/old"}', values: _x10 86400+60x10}
      - {series: 'pmc_group_start_time_seconds{cgroup="/old"}', values: _x10 -85800x10}
    promql_expr_test:
      - expr: sum by (cgroup) (sum_over_time(cgroup:pmc_events:increase[1h]))
        eval_time: 20m
        exp_samples:
          - {labels: '{cgroup="/down"}', value: 1200}
          - {labels: '{cgroup="/rolled"}', value: 1200}
          - {labels: '{cgroup="/old"}', value: 600}
      - expr: group:pmc_events:rate5m{cgroup="/old"}
        eval_time: 10m
        exp_samples: []

  - name: totals that begin again count in full, even where they do not fall
    interval: 1m
    input_series:
      - {series: 'pmc_group_events_total{cgroup="/cron"}', values: 500x4 stale _x2 600x4}
      - {series: 'pmc_group_start_time_seconds{cgroup="/cron"}', values: 0x4 stale _x2 470x4}
      - {series: 'pmc_group_events_total{cgroup="/crash"}', values: 0+60x4 10+60x7}
      - {series: 'pmc_group_start_time_seconds{cgroup="/crash"}', values: 0x4 290x7}
    promql_expr_test:
      - expr: count(cgroup:pmc_events:total)
        eval_time: 12m
        exp_samples:
          - {labels: '{}', value: 2}
      - expr: sum by (cgroup) (sum_over_time(cgroup:pmc_events:increase[1h]))
        eval_time: 12m
        exp_samples:
          - {labels: '{cgroup="/cron"}', value: 1100}
          - {labels: '{cgroup="/crash"}', value: 670}

  - name: waiting for others, against the time that a cgroup ran
    interval: 1m
    input_series:
      - {series: 'pmc_group_events_total{cgroup="/a",event="runqueue-wait-others"}', values: 0+60x10}
      - {series: 'pmc_group_events_total{cgroup="/a",event="cpu-clock"}', values: 0+180x10}
      - {series: 'pmc_group_events_total{cgroup="/asleep",event="runqueue-wait-others"}', values: 0x10}
      - {series: 'pmc_group_events_total{cgroup="/asleep",event="cpu-clock"}', values: 0x10}
    promql_expr_test:
      - expr: group:pmc_wait_for_others_share:rate5m + 0
        eval_time: 10m
        exp_samples:
          - {labels: '{cgroup="/a"}', value: 0.25}

  - name: a hybrid CPU's cores are compared with their own kind
    interval: 1m
    input_series:
      - {series: 'pmc_slice_runs_total{cpu="0"}', values: 0+60x10}
      - {series: 'pmc_slice_tsc_ticks_total{cpu="0"}', values: 0+6000x10}
      - {series: 'pmc_slice_errors_total{cpu="0"}', values: 0x10}
      - {series: 'pmc_group_events_total{cpu="0",pmu="cpu_core"}', values: 0x10}
      - {series: 'pmc_slice_runs_total{cpu="1"}', values: 0+60x10}
      - {series: 'pmc_slice_tsc_ticks_total{cpu="1"}', values: 0+12000x10}
      - {series: 'pmc_slice_errors_total{cpu="1"}', values: 0x10}
      - {series: 'pmc_group_events_total{cpu="1",pmu="cpu_atom"}', values: 0x10}
      - {series: 'pmc_slice_runs_total{cpu="2"}', values: 0+60x10}
      - {series: 'pmc_slice_tsc_ticks_total{cpu="2"}', values: 0+18000x10}
      - {series: 'pmc_slice_errors_total{cpu="2"}', values: 0x10}
      - {series: 'pmc_group_events_total{cpu="2",pmu="cpu_atom"}', values: 0x10}
    promql_expr_test:
      - expr: count(cpu:pmc_core_kind:info)
        eval_time: 10m
        exp_samples:
          - {labels: '{}', value: 3}
      - expr: cpu:pmc_slice_slowdown:rate5m + 0
        eval_time: 10m
        exp_samples:
          - {labels: '{cpu="0",pmu="cpu_core"}', value: 1}
          - {labels: '{cpu="1",pmu="cpu_atom"}', value: 1}
          - {labels: '{cpu="2",pmu="cpu_atom"}', value: 1.5}

  - name: nodes are compared in seconds, with those of the same model that do the same work
    interval: 1m
    input_series:
      - {series: 'pmc_slice_runs_total{instance="n1"}', values: 0+60x10}
      - {series: 'pmc_slice_tsc_ticks_total{instance="n1"}', values: 0+3840x10}
      - {series: 'pmc_slice_errors_total{instance="n1"}', values: 0x10}
      - {series: 'pmc_slice_info{instance="n1",iterations="8"}', values: 1x10}
      - {series: 'pmc_tsc_frequency_hertz{instance="n1"}', values: 128x10}
      - {series: 'pmc_cpu_info{instance="n1",model="A"}', values: 1x10}
      - {series: 'pmc_slice_runs_total{instance="slow"}', values: 0+60x10}
      - {series: 'pmc_slice_tsc_ticks_total{instance="slow"}', values: 0+11520x10}
      - {series: 'pmc_slice_errors_total{instance="slow"}', values: 0x10}
      - {series: 'pmc_slice_info{instance="slow",iterations="8"}', values: 1x10}
      - {series: 'pmc_tsc_frequency_hertz{instance="slow"}', values: 256x10}
      - {series: 'pmc_cpu_info{instance="slow",model="A"}', values: 1x10}
      - {series: 'pmc_slice_runs_total{instance="other_model"}', values: 0+60x10}
      - {series: 'pmc_slice_tsc_ticks_total{instance="other_model"}', values: 0+15360x10}
      - {series: 'pmc_slice_errors_total{instance="other_model"}', values: 0x10}
      - {series: 'pmc_slice_info{instance="other_model",iterations="8"}', values: 1x10}
      - {series: 'pmc_tsc_frequency_hertz{instance="other_model"}', values: 128x10}
      - {series: 'pmc_cpu_info{instance="other_model",model="B"}', values: 1x10}
      - {series: 'pmc_slice_runs_total{instance="more_work"}', values: 0+60x10}
      - {series: 'pmc_slice_tsc_ticks_total{instance="more_work"}', values: 0+15360x10}
      - {series: 'pmc_slice_errors_total{instance="more_work"}', values: 0x10}
      - {series: 'pmc_slice_info{instance="more_work",iterations="32"}', values: 1x10}
      - {series: 'pmc_tsc_frequency_hertz{instance="more_work"}', values: 128x10}
      - {series: 'pmc_cpu_info{instance="more_work",model="A"}', values: 1x10}
    promql_expr_test:
      - expr: slice:pmc_slice_seconds_per_run:min_rate5m{instance="slow"} + 0
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="slow",model="A",iterations="8"}', value: 0.75}
      - expr: max by (instance) (slice:pmc_slice_slowdown_in_fleet:min_rate5m)
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="n1"}', value: 1}
          - {labels: '{instance="slow"}', value: 1.5}
          - {labels: '{instance="other_model"}', value: 1}
          - {labels: '{instance="more_work"}', value: 1}

  - name: preempted runs, also where no run ends
    interval: 1m
    input_series:
      - {series: 'pmc_slice_preempted_total{cpu="0"}', values: 0+15x10}
      - {series: 'pmc_slice_runs_total{cpu="0"}', values: 0+45x10}
      - {series: 'pmc_slice_preempted_total{cpu="1"}', values: 0+60x10}
      - {series: 'pmc_slice_runs_total{cpu="1"}', values: 0+0x10}
      - {series: 'pmc_slice_preempted_total{cpu="2"}', values: 0+0x10}
      - {series: 'pmc_slice_runs_total{cpu="2"}', values: 0+0x10}
    promql_expr_test:
      - expr: cpu:pmc_slice_preempted_share:rate5m + 0
        eval_time: 10m
        exp_samples:
          - {labels: '{cpu="0"}', value: 0.25}
          - {labels: '{cpu="1"}', value: 1}

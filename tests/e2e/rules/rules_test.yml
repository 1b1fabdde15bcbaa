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

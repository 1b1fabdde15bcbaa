# node_exporter's series, recorded from pmc_exporter's, so that old dashboards and alerts live on.
# Load this only for nodes where node_exporter no longer gives them. See docs/migration.md.

groups:
  - name: node_network
    rules:
      - record: node_network_receive_bytes_total
        expr: max without (source) (pmc_nic_receive_bytes_total{source="netdev"})
      - record: node_network_receive_packets_total
        expr: max without (source) (pmc_nic_receive_packets_total{source="netdev"})
      - record: node_network_receive_errs_total
        expr: max without (source) (pmc_nic_receive_errors_total{source="netdev"})
      - record: node_network_receive_drop_total
        expr: max without (source) (pmc_nic_receive_drops_total{source="netdev"})
      - record: node_network_transmit_bytes_total
        expr: max without (source) (pmc_nic_transmit_bytes_total{source="netdev"})
      - record: node_network_transmit_packets_total
        expr: max without (source) (pmc_nic_transmit_packets_total{source="netdev"})
      - record: node_network_transmit_errs_total
        expr: max without (source) (pmc_nic_transmit_errors_total{source="netdev"})
      - record: node_network_transmit_drop_total
        expr: max without (source) (pmc_nic_transmit_drops_total{source="netdev"})
      - record: node_network_speed_bytes
        expr: max without (source) (pmc_nic_speed_bytes_per_second{source="netdev"})
      # Unlike pmc_nic_up, this is 0 for a link that works but whose state is "unknown", as lo's is.
      - record: node_network_up
        expr: |
          max without (source, driver, firmware, state, physical_state, link_layer) (
            pmc_nic_info{source="netdev", state="up"} or 0 * pmc_nic_info{source="netdev"})

  - name: node_infiniband
    rules:
      - record: node_infiniband_rate_bytes_per_second
        expr: max without (source) (pmc_nic_speed_bytes_per_second{source="infiniband"})
      - record: node_infiniband_state_id
        expr: |
          max without (source, driver, firmware, state, physical_state, link_layer) (
               0 * pmc_nic_info{source="infiniband", state="NOP"}
            or 1 * pmc_nic_info{source="infiniband", state="DOWN"}
            or 2 * pmc_nic_info{source="infiniband", state="INIT"}
            or 3 * pmc_nic_info{source="infiniband", state="ARMED"}
            or 4 * pmc_nic_info{source="infiniband", state="ACTIVE"}
            or 5 * pmc_nic_info{source="infiniband", state="ACTIVE_DEFER"})
      - record: node_infiniband_physical_state_id
        expr: |
          max without (source, driver, firmware, state, physical_state, link_layer) (
               0 * pmc_nic_info{source="infiniband", physical_state="<unknown>"}
            or 1 * pmc_nic_info{source="infiniband", physical_state="Sleep"}
            or 2 * pmc_nic_info{source="infiniband", physical_state="Polling"}
            or 3 * pmc_nic_info{source="infiniband", physical_state="Disabled"}
            or 4 * pmc_nic_info{source="infiniband", physical_state="PortConfigurationTraining"}
            or 5 * pmc_nic_info{source="infiniband", physical_state="LinkUp"}
            or 6 * pmc_nic_info{source="infiniband", physical_state="LinkErrorRecovery"}
            or 7 * pmc_nic_info{source="infiniband", physical_state="Phy Test"})
      - record: node_infiniband_port_data_received_bytes_total
        expr: 4 * max without (source, stat) (pmc_nic_stat{source="infiniband", stat="port_rcv_data"})
      - record: node_infiniband_port_data_transmitted_bytes_total
        expr: 4 * max without (source, stat) (pmc_nic_stat{source="infiniband", stat="port_xmit_data"})
      - record: node_infiniband_port_packets_received_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="port_rcv_packets"})
      - record: node_infiniband_port_packets_transmitted_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="port_xmit_packets"})
      - record: node_infiniband_unicast_packets_received_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="unicast_rcv_packets"})
      - record: node_infiniband_unicast_packets_transmitted_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="unicast_xmit_packets"})
      - record: node_infiniband_multicast_packets_received_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="multicast_rcv_packets"})
      - record: node_infiniband_multicast_packets_transmitted_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="multicast_xmit_packets"})
      - record: node_infiniband_port_transmit_wait_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="port_xmit_wait"})
      - record: node_infiniband_port_errors_received_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="port_rcv_errors"})
      - record: node_infiniband_port_discards_received_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="port_rcv_discards"})
      - record: node_infiniband_port_discards_transmitted_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="port_xmit_discards"})
      - record: node_infiniband_port_constraint_errors_received_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="port_rcv_constraint_errors"})
      - record: node_infiniband_port_constraint_errors_transmitted_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="port_xmit_constraint_errors"})
      - record: node_infiniband_port_receive_remote_physical_errors_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="port_rcv_remote_physical_errors"})
      - record: node_infiniband_port_receive_switch_relay_errors_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="port_rcv_switch_relay_errors"})
      - record: node_infiniband_symbol_error_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="symbol_error"})
      - record: node_infiniband_link_downed_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="link_downed"})
      - record: node_infiniband_link_error_recovery_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="link_error_recovery"})
      - record: node_infiniband_local_link_integrity_errors_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="local_link_integrity_errors"})
      - record: node_infiniband_excessive_buffer_overrun_errors_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="excessive_buffer_overrun_errors"})
      - record: node_infiniband_vl15_dropped_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="VL15_dropped"})
      - record: node_infiniband_legacy_data_received_bytes_total
        expr: 4 * max without (source, stat) (pmc_nic_stat{source="infiniband", stat="port_rcv_data_64"})
      - record: node_infiniband_legacy_data_transmitted_bytes_total
        expr: 4 * max without (source, stat) (pmc_nic_stat{source="infiniband", stat="port_xmit_data_64"})
      - record: node_infiniband_legacy_packets_received_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="port_rcv_packets_64"})
      - record: node_infiniband_legacy_packets_transmitted_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="port_xmit_packets_64"})
      - record: node_infiniband_legacy_unicast_packets_received_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="port_unicast_rcv_packets"})
      - record: node_infiniband_legacy_unicast_packets_transmitted_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="port_unicast_xmit_packets"})
      - record: node_infiniband_legacy_multicast_packets_received_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="port_multicast_rcv_packets"})
      - record: node_infiniband_legacy_multicast_packets_transmitted_total
        expr: max without (source, stat) (pmc_nic_stat{source="infiniband", stat="port_multicast_xmit_packets"})

  # These need groups whose names start with node_perf, as in docs/migration.md.
  - name: node_perf
    rules:
      - record: node_perf_cpucycles_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="cycles"})
      - record: node_perf_instructions_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="instructions"})
      - record: node_perf_ref_cpucycles_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="ref-cycles"})
      - record: node_perf_branch_instructions_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="branches"})
      - record: node_perf_branch_misses_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="branch-misses"})
      - record: node_perf_cache_refs_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="cache-references"})
      - record: node_perf_cache_misses_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="cache-misses"})
      - record: node_perf_stalled_cycles_frontend_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="stalled-cycles-frontend"})
      - record: node_perf_stalled_cycles_backend_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="stalled-cycles-backend"})
      - record: node_perf_page_faults_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="page-faults"})
      - record: node_perf_minor_faults_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="minor-faults"})
      - record: node_perf_major_faults_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="major-faults"})
      - record: node_perf_context_switches_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="context-switches"})
      - record: node_perf_cpu_migrations_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="cpu-migrations"})
      - record: node_perf_cache_l1d_read_hits_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="L1-dcache-loads"})
      - record: node_perf_cache_l1d_read_misses_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="L1-dcache-load-misses"})
      - record: node_perf_cache_l1d_write_hits_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="L1-dcache-stores"})
      - record: node_perf_cache_l1_instr_read_misses_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="L1-icache-load-misses"})
      - record: node_perf_cache_ll_read_hits_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="LLC-loads"})
      - record: node_perf_cache_ll_read_misses_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="LLC-load-misses"})
      - record: node_perf_cache_ll_write_hits_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="LLC-stores"})
      - record: node_perf_cache_ll_write_misses_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="LLC-store-misses"})
      - record: node_perf_cache_tlb_instr_read_hits_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="iTLB-loads"})
      - record: node_perf_cache_tlb_instr_read_misses_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="iTLB-load-misses"})
      - record: node_perf_cache_bpu_read_hits_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="branch-loads"})
      - record: node_perf_cache_bpu_read_misses_total
        expr: max without (group, event, set, pmu) (pmc_group_events_total{group=~"node_perf.*", event="branch-load-misses"})

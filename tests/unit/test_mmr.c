/* How contents become totals, and how drivers' names become labels. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "collectors/nic/source/stat_names.h"

static uint64_t random_bits(unsigned short seed[3])
{
    return (uint64_t)jrand48(seed) << 32 | (uint32_t)jrand48(seed);
}

static void a_counter_of_any_width_adds_up_across_wraps(PMC_UNUSED void **state)
{
    unsigned short seed[3] = {1, 2, 3};
    for (unsigned width = 2; width <= 64; width++) {
        const struct pmc_mmr mmr = {.width = width};
        struct pmc_mmr_state counter = {0};
        uint64_t truth = 0;
        for (int read = 0; read < 1000; read++) {
            truth += random_bits(seed) >> (65 - width); /* less than half its range */
            pmc_mmr_take(&counter, &mmr, truth);
            assert_int_equal(counter.total, truth);
        }
    }
}

static void a_fall_that_no_wrap_explains_is_a_reset(PMC_UNUSED void **state)
{
    assert_int_equal(pmc_mmr_growth(&(struct pmc_mmr){.width = 32}, 1000000, 7), 7);
    assert_int_equal(pmc_mmr_growth(&(struct pmc_mmr){.width = 48}, UINT32_MAX, 7), 7);
    assert_int_equal(pmc_mmr_growth(&(struct pmc_mmr){.width = 64}, UINT64_C(1) << 60, 7), 7);
    assert_int_equal(pmc_mmr_growth(&(struct pmc_mmr){.width = 8, .sticks = true}, 255, 7), 7);
    assert_int_equal(pmc_mmr_growth(&(struct pmc_mmr){.width = 8}, 255, 7), 8);
}

struct name_row {
    const char *given, *name, *stat, *queue; /* a `name` of NULL is the given one */
};

static void expect_labels(const struct name_row *rows, size_t count)
{
    char listing[64][PMC_STAT_NAME_LENGTH] = {0};
    assert_true(count <= PMC_COUNT(listing));
    for (size_t i = 0; i < count; i++)
        memcpy(listing[i], rows[i].given, strlen(rows[i].given));
    struct pmc_registers *catalogue =
        pmc_registers_new((const char *)listing, count * sizeof *listing);
    assert_int_equal(pmc_stat_names_describe(catalogue), 0);

    assert_int_equal(catalogue->count, count);
    for (size_t i = 0; i < count; i++) {
        const struct pmc_mmr *mmr = &catalogue->mmrs[i];
        assert_string_equal(mmr->name, rows[i].name ? rows[i].name : rows[i].given);
        assert_string_equal(mmr->labels->pairs[1], rows[i].stat);
        if (rows[i].queue)
            assert_string_equal(mmr->labels->pairs[3], rows[i].queue);
        else
            assert_null(mmr->labels->pairs[2]);
    }
    pmc_registers_release(catalogue);
}

static void drivers_names_become_distinct_labels(PMC_UNUSED void **state)
{
    static const struct name_row rows[] = {
        {"rx_queue_0_drops", "rx_queue_0_drops", "rx_queue_drops", "0"},
        {"rx_packets", "rx_packets", "rx_packets", NULL},
        {"rx12_packets", "rx12_packets", "rx_queue_packets", "12"},
        {"tx-1.bytes", "tx-1.bytes", "tx_queue_bytes", "1"},
        {"queue_3_tx_cnt", "queue_3_tx_cnt", "queue_tx_cnt", "3"},
        {"[2]: rx_ucast_bytes", "[2]: rx_ucast_bytes", "queue_rx_ucast_bytes", "2"},
        {"rx_65_to_127_bytes", "rx_65_to_127_bytes", "rx_65_to_127_bytes", NULL},
        {"rx_prio0_bytes", "rx_prio0_bytes", "rx_prio0_bytes", NULL},
        {"  ucast pkts tx ", "ucast pkts tx@0", "ucast pkts tx", "0"},
        {"ucast pkts tx", "ucast pkts tx@1", "ucast pkts tx", "1"},
        {"rx0_drops", "rx0_drops", "rx_queue_drops@1", "0"},
        {"thirty_two_bytes_without_any_nul", "thirty_two_bytes_without_any_nul",
         "thirty_two_bytes_without_any_nul", NULL},
        {"", "unnamed", "unnamed", NULL},
    };
    expect_labels(rows, PMC_COUNT(rows));
}

static void each_drivers_queue_number_becomes_a_label(PMC_UNUSED void **state)
{
    static const struct name_row rows[] = {
        {"rx_bytes[1]", NULL, "rx_queue_bytes", "1"},
        {"gro_pkts[12]", NULL, "queue_gro_pkts", "12"},
        {"tx_busy[Q-3]", NULL, "tx_queue_busy", "3"},
        {"rx_1_dropped", NULL, "rx_queue_dropped", "1"},
        {"tx_0_bytes", NULL, "tx_queue_bytes", "0"},
        {"tx_64_bytes", NULL, "tx_queue_bytes", "64"},
        {"1: rcv_pkts", NULL, "queue_rcv_pkts", "1"},
        {"2_0: xmit_pkts", NULL, "queue_cos0: xmit_pkts", "2"},
        {"4 [XDP]: xmit_pkts", NULL, "xdp_queue_xmit_pkts", "4"},
        {"qos_tx1_packets", NULL, "qos_tx_queue_packets", "1"},
        {"ptp_rq0_bytes", NULL, "ptp_rx_queue_bytes", "0"},
        {"rq[5]_packets", NULL, "rx_queue_packets", "5"},
        {"q2_tx_pkt_n", NULL, "queue_tx_pkt_n", "2"},
        {"tx_ring7_tx_pkts", NULL, "tx_queue_tx_pkts", "7"},
        {"rxq6_pktnum_rcd", NULL, "rx_queue_pktnum_rcd", "6"},
        {"txq_8_bytes", NULL, "tx_queue_bytes", "8"},
        {"rx-9-packets", NULL, "rx_queue_packets", "9"},
        {"rx_q-10_pkts", NULL, "rx_queue_pkts", "10"},
        {"Rx ring  3 frames", NULL, "rx_queue_frames", "3"},
        {"Queue[1] InPackets", NULL, "queue_InPackets", "1"},
        {"tx_queue_2 xmit_on", NULL, "tx_queue_xmit_on", "2"},
        {"rvec_3_rx_pkts", NULL, "channel_rx_pkts", "3"},
    };
    expect_labels(rows, PMC_COUNT(rows));
}

static void sizes_and_priorities_are_not_queues(PMC_UNUSED void **state)
{
    static const struct name_row rows[] = {
        {"rx_64_bytes", NULL, "rx_64_bytes", NULL},
        {"rx_0_to_63_bytes", NULL, "rx_0_to_63_bytes", NULL},
        {"rx_1024_1518_oct", NULL, "rx_1024_1518_oct", NULL},
        {"tx_1_col", NULL, "tx_1_col", NULL},
        {"rx-64-frames", NULL, "rx-64-frames", NULL},
        {"rx-65-127-frames", NULL, "rx-65-127-frames", NULL},
        {"64_byte_frames", NULL, "64_byte_frames", NULL},
        {"rx_pb_0_pxon", NULL, "rx_pb_0_pxon", NULL},
        {"rx_priority_3_xon.nic", NULL, "rx_priority_3_xon.nic", NULL},
        {"qbu_errors", NULL, "qbu_errors", NULL},
    };
    expect_labels(rows, PMC_COUNT(rows));
}

static void a_name_twice_under_one_heading_stays_in_its_queue(PMC_UNUSED void **state)
{
    static const struct name_row rows[] = {
        {"Tx Queue#", "Tx Queue#@0", "Tx Queue#", "0"},
        {"     giant hdr", "giant hdr@0", "giant hdr", "0"},
        {"  ring full", "ring full@0", "ring full", "0"},
        {"  giant hdr", "giant hdr@1", "giant hdr@1", "0"},
        {"Tx Queue#", "Tx Queue#@1", "Tx Queue#", "1"},
        {"     giant hdr", "giant hdr@2", "giant hdr", "1"},
        {"  ring full", "ring full@1", "ring full", "1"},
        {"  giant hdr", "giant hdr@3", "giant hdr@1", "1"},
    };
    expect_labels(rows, PMC_COUNT(rows));
}

static void each_drivers_levels_are_told_from_its_counts(PMC_UNUSED void **state)
{
    static const char *const levels[] = {"conntrack_allowance_available",
                                         "ena_srd_resource_utilization",
                                         "ena_srd_mode",
                                         "rx_consumed_desc[3]",
                                         "outbound_pci_stalled_rd",
                                         "port.fdir_sb_status",
                                         "fdir_sb_status.nic",
                                         "port.tx_lpi_status",
                                         "mac_rules_avail",
                                         "txq0_hw_consumer_index",
                                         "[qbman] rx pending frames",
                                         "PR12 free_swqes",
                                         "read_dma_bw_MBs",
                                         "peer_ifindex"};
    static const char *const counts[] = {
        "conntrack_allowance_exceeded",   "rx_buffer_unavailable", "rx_posted_desc[3]",
        "outbound_pci_stalled_rd_events", "port.fdir_sb_match",    "port.tx_lpi_count",
        "ring_set_send_prod_index",       "ring_status_update",    "[qbman] dequeue portal busy"};
    for (size_t i = 0; i < PMC_COUNT(levels); i++)
        assert_int_equal(pmc_stat_kind(levels[i]), PMC_MMR_GAUGE);
    for (size_t i = 0; i < PMC_COUNT(counts); i++)
        assert_int_equal(pmc_stat_kind(counts[i]), PMC_MMR_COUNTER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_counter_of_any_width_adds_up_across_wraps),
        cmocka_unit_test(a_fall_that_no_wrap_explains_is_a_reset),
        cmocka_unit_test(each_drivers_levels_are_told_from_its_counts),
        cmocka_unit_test(drivers_names_become_distinct_labels),
        cmocka_unit_test(each_drivers_queue_number_becomes_a_label),
        cmocka_unit_test(sizes_and_priorities_are_not_queues),
        cmocka_unit_test(a_name_twice_under_one_heading_stays_in_its_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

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

static void drivers_names_become_distinct_labels(PMC_UNUSED void **state)
{
    static const struct {
        const char *given, *name, *stat, *queue;
    } rows[] = {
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
    char listing[PMC_COUNT(rows)][PMC_STAT_NAME_LENGTH] = {0};
    for (size_t i = 0; i < PMC_COUNT(rows); i++)
        memcpy(listing[i], rows[i].given, strlen(rows[i].given));
    struct pmc_registers *catalogue = pmc_registers_new((const char *)listing, sizeof listing);
    assert_int_equal(pmc_stat_names_describe(catalogue), 0);

    assert_int_equal(catalogue->count, PMC_COUNT(rows));
    for (size_t i = 0; i < PMC_COUNT(rows); i++) {
        const struct pmc_mmr *mmr = &catalogue->mmrs[i];
        assert_string_equal(mmr->name, rows[i].name);
        assert_string_equal(mmr->labels->pairs[1], rows[i].stat);
        if (rows[i].queue)
            assert_string_equal(mmr->labels->pairs[3], rows[i].queue);
        else
            assert_null(mmr->labels->pairs[2]);
    }
    pmc_registers_release(catalogue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_counter_of_any_width_adds_up_across_wraps),
        cmocka_unit_test(a_fall_that_no_wrap_explains_is_a_reset),
        cmocka_unit_test(drivers_names_become_distinct_labels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Sharing the PMU: with the NMI watchdog, and between our own counters. */
#include "collectors/counter/counters.h"
#include "collectors/counter/rotation.h"
#include "tests/unit/fake_machine.h"

static size_t hardware_leaders(bool started, bool of_process)
{
    size_t count = 0;

    for (const struct fake_event *event = NULL; (event = fake_kernel_next(event));)
        count += event->leader == event->fd && event->attr.type != PERF_TYPE_SOFTWARE &&
                 event->started == started && event->attr.inherit == of_process;
    return count;
}

static void the_watchdog_takes_one_place_in_a_set(void **state PMC_UNUSED)
{
#ifndef __x86_64__
    skip();
#endif
    machine_boot_plain(1, 1);
    fake_kernel.counters = 3;
    assert_true(machine_arm("{'events': 'r1,r2,r3'}"));

    machine_write("proc/sys/kernel/nmi_watchdog", "1");
    assert_false(machine_arm("{'events': 'r1,r2,r3,r4'}"));
    assert_string_equal(machine.error.field, "events[2]");
    assert_non_null(strstr(machine.error.detail, "NMI watchdog"));
    assert_non_null(strstr(machine.error.hint, "at most 2"));
    assert_true(machine_arm("{'events': 'r1,r2'}"));
}

static void a_process_that_fits_beside_the_cpus_sets_takes_no_turns(void **state PMC_UNUSED)
{
    machine_boot_plain(2, 1);
    fake_kernel.counters = 4;
    struct pmc_object *wide = machine_keep("{'events': 'r1,r2'}");

    assert_true(machine_arm("{'events': 'r3,r4', 'pid': %d}", getpid()));
    assert_int_equal(hardware_leaders(true, false), 2);
    pmc_object_free(wide);
}

static void a_set_that_yields_to_a_process_is_scaled_over_that_time(void **state PMC_UNUSED)
{
    machine_boot_plain(2, 1);
    fake_kernel.counters = 4;
    struct pmc_object *wide = machine_keep("{'events': 'r1,r2,r5', 'aggregate': 'host'}");
    size_t alone = fake_kernel.open;

    fake_kernel_pass(1000, 1000);
    assert_true(machine_arm("{'events': 'r3,r4', 'pid': %d}", getpid()));
    for (int turn = 0; turn < 4; turn++) {
        assert_int_equal(hardware_leaders(true, false), turn % 2 ? 2 : 0);
        fake_kernel_pass(1000, 1000);
        pmc_loop_turn(machine.host->loop);
    }

    pmc_object_free(machine.group);
    machine.group = wide;
    pmc_loop_turn(machine.host->loop);
    assert_int_equal(fake_kernel.open, alone);
    fake_kernel_pass(1000, 1000);
    machine_scrape();
    assert_series("group_enabled_seconds_total", 2 * 6000);
    assert_series("group_running_seconds_total", 2 * 4000);
    assert_series("group_events_total event=r1", 2 * 6000 * fake_rate(1));
}

static void turns_grow_when_switching_is_slow_but_not_for_one_stall(void **state PMC_UNUSED)
{
    machine_boot_plain(1, 1);
    fake_kernel.counters = 4;
    struct pmc_object *wide = machine_keep("{'events': 'r1,r2,r5'}");
    const struct pmc_timer *timer = &machine.counters->rotation->timer;

    assert_true(machine_arm("{'events': 'r3,r4', 'pid': %d}", getpid()));
    fake_kernel.stall = 50000;
    timer->fire(timer->data);
    assert_true(timer->due < pmc_now() + PMC_SECOND);
    timer->fire(timer->data);
    assert_true(timer->due > pmc_now() + PMC_SECOND);
    fake_kernel.stall = 0;
    pmc_object_free(wide);
}

static void groups_share_a_set_and_each_has_its_own_start_stop_and_reset(void **state PMC_UNUSED)
{
    machine_boot_plain(2, 1);
    struct pmc_object *first = machine_keep("{'events': 'r1,r2'}");
    size_t open = fake_kernel.open;

    fake_kernel_pass(1000, 1000);
    assert_true(machine_arm("{'events': 'r2,r1', 'cpus': '1'}"));
    assert_int_equal(fake_kernel.open, open);
    fake_kernel_pass(500, 500);
    pmc_group_kind.reset(machine.group);
    pmc_group_kind.run(first, false);
    assert_int_equal(hardware_leaders(true, false), 1);
    fake_kernel_pass(200, 100);

    assert_int_equal(json_integer_value(machine_read(0, "value")), 200 * fake_rate(2));
    machine_scrape();
    assert_series("group_events_total cpu=1 event=r2", 700 * fake_rate(2));
    machine_use(first);
    assert_int_equal(hardware_leaders(true, false), 0);
    machine_scrape();
    assert_series("group_events_total cpu=1 event=r1", 1500 * fake_rate(1));
}

static void a_scrape_reads_a_shared_set_once_on_each_cpu(void **state PMC_UNUSED)
{
    struct pmc_object *others[9];

    machine_boot_plain(4, 1);
    for (size_t i = 0; i < PMC_COUNT(others); i++)
        others[i] = machine_keep("{'events': 'r1,r2'}");
    assert_true(machine_arm("{'events': 'r1,r2'}"));
    fake_kernel.reads = 0;
    machine_scrape();
    assert_int_equal(fake_kernel.reads, 4);
    for (size_t i = 0; i < PMC_COUNT(others); i++)
        pmc_object_free(others[i]);
}

static void a_register_that_stands_still_is_a_gap_and_not_a_zero(void **state PMC_UNUSED)
{
    machine_boot_zen();
    assert_true(machine_arm("{'preset': 'ipc'}"));
    fake_kernel.off = IRPERF;
    fake_kernel_pass(PMC_SECOND, PMC_SECOND);
    machine_scrape();
    assert_absent("group_events_total cpu=0 event=instructions");
    assert_absent("group_events_total cpu=0 event=cycles");
    assert_series("unavailable item=cpu reason=read_error", 1);

    fake_kernel.off = 0;
    fake_kernel_next(NULL)->fruitless = PMC_SECOND;
    fake_kernel_pass(2 * PMC_SECOND, 2 * PMC_SECOND);
    machine_scrape();
    assert_series("group_events_total cpu=0 event=instructions",
                  2 * PMC_SECOND * fake_rate(IRPERF));
    assert_absent("unavailable item=cpu reason=read_error");
    assert_series("unavailable item=register reason=lost", 1);
}

static void a_narrow_register_is_read_in_time_even_if_no_one_scrapes(void **state PMC_UNUSED)
{
    machine_boot_zen();
    assert_true(machine_arm("{'preset': 'ipc'}"));
    struct pmc_timer *timer = &machine.counters->narrow_timer;
    uint64_t passed = 0;

    while (passed < 48 * 60 * PMC_MINUTE) {
        uint64_t wait = timer->due - pmc_now();

        fake_kernel_pass(wait, wait);
        passed += wait;
        timer->fire(timer->data);
    }
    assert_int_equal(json_integer_value(machine_read(0, "value")), passed * fake_rate(IRPERF));
}

static void instructions_go_on_when_their_48_bit_register_wraps(void **state PMC_UNUSED)
{
    static const char *const specs[] = {"{'preset': 'ipc'}", "{'events': 'msr/irperf/'}"};
    const uint64_t hour = 60 * PMC_MINUTE;

    machine_boot_zen();
    for (size_t i = 0; i < PMC_COUNT(specs); i++) {
        assert_true(machine_arm("%s", specs[i]));
        for (uint64_t hours = 1; hours <= 48; hours++) {
            fake_kernel_pass(hour, hour);
            assert_int_equal(json_integer_value(machine_read(0, "value")),
                             hours * hour * fake_rate(IRPERF));
        }
    }
}

static void a_register_that_is_listed_but_switched_off_is_not_used(void **state PMC_UNUSED)
{
    machine_boot_zen();
    fake_kernel.off = IRPERF;
    assert_true(machine_arm("{'preset': 'ipc'}"));
    fake_kernel_pass(1000, 1000);
    machine_scrape();
    assert_series("group_events_total cpu=0 event=instructions",
                  1000 * fake_rate(PERF_COUNT_HW_INSTRUCTIONS));
}

static void the_ipc_preset_takes_free_running_registers_where_it_finds_them(void **state PMC_UNUSED)
{
    machine_boot_zen();
    assert_true(machine_arm("{'preset': 'ipc'}"));
    for (const struct fake_event *event = NULL; (event = fake_kernel_next(event));)
        assert_int_equal(event->attr.type, 11);

    fake_kernel_pass(1000, 1000);
    machine_scrape();
    assert_series("group_events_total cpu=0 event=instructions", 1000 * fake_rate(6));
    assert_series("group_events_total cpu=0 event=cycles", 1000 * fake_rate(1));
    machine_read(0, "value");
    assert_string_equal(
        json_string_value(json_object_get(json_object_get(machine.reading, "source"), "cycles")),
        "msr/aperf/");
}

static void a_starved_set_is_told_which_of_our_groups_hold_counters(void **state PMC_UNUSED)
{
    json_t *gaps = json_array();

    machine_boot_plain(1, 1);
    struct pmc_object *other = machine_keep("{'events': 'r1'}");
    snprintf(other->name, sizeof other->name, "wide");
    assert_true(machine_arm("{'events': 'r2'}"));
    fake_kernel_pass(PMC_MINUTE, 0);
    machine_scrape();

    pmc_gaps_describe(&machine.group->gaps, gaps);
    assert_non_null(strstr(json_string_value(json_object_get(json_array_get(gaps, 0), "hint")),
                           ": group wide,"));
    json_decref(gaps);
    pmc_object_free(other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(the_watchdog_takes_one_place_in_a_set),
        MACHINE_TEST(a_process_that_fits_beside_the_cpus_sets_takes_no_turns),
        MACHINE_TEST(a_set_that_yields_to_a_process_is_scaled_over_that_time),
        MACHINE_TEST(turns_grow_when_switching_is_slow_but_not_for_one_stall),
        MACHINE_TEST(groups_share_a_set_and_each_has_its_own_start_stop_and_reset),
        MACHINE_TEST(a_scrape_reads_a_shared_set_once_on_each_cpu),
        MACHINE_TEST(a_register_that_stands_still_is_a_gap_and_not_a_zero),
        MACHINE_TEST(a_narrow_register_is_read_in_time_even_if_no_one_scrapes),
        MACHINE_TEST(the_ipc_preset_takes_free_running_registers_where_it_finds_them),
        MACHINE_TEST(instructions_go_on_when_their_48_bit_register_wraps),
        MACHINE_TEST(a_register_that_is_listed_but_switched_off_is_not_used),
        MACHINE_TEST(a_starved_set_is_told_which_of_our_groups_hold_counters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

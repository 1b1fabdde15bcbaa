/* A group's totals under multiplexing, hotplug, failing reads and the user's actions. */
#include <errno.h>

#include "collectors/group/cgroup/hierarchy.h"
#include "tests/unit/fake_machine.h"

#define R1 "group_events_total cpu=0 event=r1"

static void each_interval_is_scaled_by_its_own_times(void **state PMC_UNUSED)
{
    machine_boot_plain(1, 1);
    assert_true(machine_arm("{'events': 'r1'}"));
    fake_kernel_pass(1000, 100);
    machine_scrape();
    assert_series(R1, 2000);

    /* Too short to hold a turn. */
    fake_kernel_pass(1000, 0);
    machine_scrape();
    assert_series(R1, 4000);
    fake_kernel_pass(1000, 1000);
    machine_scrape();
    assert_series(R1, 6000);
    assert_series("group_enabled_seconds_total cpu=0", 3000);
    assert_series("group_running_seconds_total cpu=0", 1100);
    assert_int_equal(json_integer_value(machine_read(0, "raw")), 2200);
}

/* As when a scrape wakes the daemon, and the set is on the PMU only for the switch to it. */
static void a_sliver_of_a_turn_does_not_stand_for_a_long_wait(void **state PMC_UNUSED)
{
    machine_boot_plain(1, 1);
    assert_true(machine_arm("{'events': 'r1,r2'}"));
    struct fake_event *leader = fake_kernel_next(NULL);

    for (int round = 0; round < 100; round++) {
        fake_kernel_pass(8 * PMC_MILLISECOND, 20 * PMC_MICROSECOND);
        leader->fruitless += 20 * PMC_MICROSECOND;
        machine_scrape();
        fake_kernel_pass(4 * PMC_MILLISECOND, 4 * PMC_MILLISECOND);
        machine_scrape();
    }
    assert_in_range(json_integer_value(machine_read(0, "value")), 2376 * PMC_MILLISECOND,
                    2400 * PMC_MILLISECOND);
}

static void a_set_that_gets_no_turn_is_starved_and_not_zero(void **state PMC_UNUSED)
{
    machine_boot_plain(1, 1);
    assert_true(machine_arm("{'sets': [['r1'], ['r1', 'r2']]}"));
    for (struct fake_event *event = NULL; (event = fake_kernel_next(event));)
        fake_event_pass(event, 1000,
                        event->members > 1 && event->rates[1] == fake_rate(2) ? 0 : 1000);

    pmc_group_kind.run(machine.group, false);
    machine_scrape();
    assert_series("group_events_total set=0 cpu=0 event=r1", 2000);
    assert_absent("group_events_total set=1 cpu=0 event=r1");
    assert_series("group_running_seconds_total set=1 cpu=0", 0);
    assert_series("unavailable item=set1/cpu reason=starved", 1);
    assert_null(machine_read(1, "value"));
    assert_string_equal(json_string_value(machine_read(1, "reason")), "starved");

    pmc_group_kind.run(machine.group, true);
    fake_kernel_pass(1000, 500);
    machine_scrape();
    assert_series("group_events_total set=1 cpu=0 event=r1", 4000);
    assert_int_equal(machine.group->gaps.count, 0);
}

static void one_of_many_cgroups_is_not_starved_for_having_run_only_briefly(void **state PMC_UNUSED)
{
    char mount[PATH_MAX];

    machine_boot_plain(1, 1);
    if (!pmc_hierarchy_find(machine.host, mount, &machine.error))
        skip();
    assert_true(machine_arm("{'events': 'r1', 'cgroups': '/'}"));
    fake_kernel_pass(PMC_MILLISECOND, 0);
    pmc_group_kind.run(machine.group, false);
    machine_scrape();
    assert_absent("group_events_total cgroup=/ event=r1");
    assert_absent("unavailable item=cpu reason=starved");

    pmc_group_kind.run(machine.group, true);
    fake_kernel_pass(PMC_SECOND / 2, 0);
    pmc_group_kind.run(machine.group, false);
    machine_scrape();
    assert_series("unavailable item=cpu reason=starved", 1);
}

static void a_long_starvation_is_never_guessed_at(void **state PMC_UNUSED)
{
    machine_boot_plain(1, 1);
    assert_true(machine_arm("{'events': 'r1'}"));
    fake_kernel_pass(1000, 1000);
    machine_scrape();
    fake_kernel_pass(PMC_MINUTE, 0);
    machine_scrape();
    assert_absent(R1);
    assert_series("unavailable item=cpu reason=starved", 1);

    fake_kernel_pass(1000, 1000);
    machine_scrape();
    assert_series(R1, 4000);
    assert_series("group_enabled_seconds_total cpu=0", PMC_MINUTE + 2000);
}

static void a_failed_read_is_a_gap_and_loses_nothing(void **state PMC_UNUSED)
{
    machine_boot_plain(1, 1);
    assert_true(machine_arm("{'events': 'r1'}"));
    fake_kernel_pass(1000, 1000);
    fake_kernel.read_error = EIO;
    pmc_group_kind.run(machine.group, false);
    assert_false(machine_scrape());
    assert_absent(R1);
    assert_series("unavailable item=cpu reason=read_error", 1);

    fake_kernel.read_error = 0;
    assert_true(machine_scrape());
    assert_series(R1, 2000);
    assert_int_equal(machine.group->gaps.count, 0);
}

static void a_cpu_that_comes_back_carries_on_from_its_last_counts(void **state PMC_UNUSED)
{
    machine_boot_plain(2, 1);
    assert_true(machine_arm("{'events': 'r1,r2'}"));
    fake_kernel_pass(1000, 1000);
    fake_kernel_unplug(1);
    machine_online("0");
    fake_kernel_pass(1000, 1000);
    machine_scrape();
    assert_series("group_events_total cpu=1 event=r2", 3000);
    assert_series("unavailable item=cpu1 reason=offline", 1);
    assert_int_equal(fake_kernel.open, 3); /* with the clock */

    fake_kernel_plug(1);
    machine_online("0-1");
    machine_scrape();
    fake_kernel_pass(1000, 1000);
    machine_scrape();
    assert_series("group_events_total cpu=1 event=r2", 6000);
    assert_series("group_enabled_seconds_total cpu=1", 2000);
    assert_int_equal(machine.group->gaps.count, 0);
}

static void a_cpu_that_went_and_came_unseen_is_noticed_even_when_stopped(void **state PMC_UNUSED)
{
    machine_boot_plain(1, 1);
    assert_true(machine_arm("{'events': 'r1'}"));
    pmc_group_kind.run(machine.group, false);
    fake_kernel_unplug(0);
    fake_kernel_plug(0);
    pmc_group_kind.run(machine.group, true);
    fake_kernel_pass(1000, 1000);
    machine_scrape();
    assert_series(R1, 2000);
}

static void a_cpu_that_cannot_be_reopened_is_a_gap_until_it_can(void **state PMC_UNUSED)
{
    machine_boot_plain(2, 1);
    machine_online("0");
    assert_true(machine_arm("{'events': 'r1,r2'}"));
    fake_kernel.descriptors = fake_kernel.open;
    machine_online("0-1");
    machine_scrape();
    assert_absent("group_events_total cpu=1 event=r1");
    assert_series("unavailable item=cpu1 reason=limit", 1);

    fake_kernel.descriptors = 0;
    machine_await_repair();
    machine_scrape();
    assert_series("group_events_total cpu=1 event=r1", 0);
    assert_absent("unavailable item=cpu1 reason=limit");
    assert_series("unavailable item=cpus reason=lost", 1);
}

static void a_scrape_reads_once_for_each_set_and_cpu_and_never_when_stopped(void **state PMC_UNUSED)
{
    machine_boot_plain(8, 1);
    assert_true(machine_arm("{'sets': ['r1,r2,r3', 'r4', 'r5,r6']}"));
    fake_kernel.reads = 0;
    machine_scrape();
    assert_int_equal(fake_kernel.reads, 3 * 8);

    pmc_group_kind.run(machine.group, false);
    fake_kernel.reads = 0;
    machine_scrape();
    assert_int_equal(fake_kernel.reads, 0);
}

static void a_group_holds_320_events_and_no_more(void **state PMC_UNUSED)
{
    char sets[3500], *end = sets;

    for (int event = 0; event < 320; event++)
        end += sprintf(end, "%sr%x", event % 4 ? "," : event ? "','" : "", event);
    machine_boot_plain(2, 1);
    assert_true(machine_arm("{'sets': ['%s'], 'aggregate': 'host'}", sets));
    fake_kernel_pass(8000, 100);
    machine_scrape();
    assert_series("group_events_total set=79 event=r13f", 2 * 8000 * fake_rate(0x13f));

    assert_false(machine_arm("{'sets': ['%s', 'r1']}", sets));
    assert_int_equal(machine.error.kind, PMC_INVALID);
}

static void saved_totals_and_readings_carry_on_in_a_new_group(void **state PMC_UNUSED)
{
    machine_boot_plain(1, 1);
    assert_true(machine_arm("{'events': 'r1,rff'}"));
    fake_kernel_pass(UINT64_C(1) << 55, UINT64_C(1) << 55);
    pmc_group_kind.reset(machine.group);
    fake_kernel_pass(1 << 20, 1 << 19);
    json_t *saved = pmc_group_kind.save(machine.group);
    json_int_t before = json_integer_value(machine_read(0, "value"));

    assert_true(machine_arm("{'events': 'r1,r2'}"));
    assert_false(pmc_group_kind.restore(machine.group, saved));
    assert_true(machine_arm("{'events': 'r1,rff'}"));
    assert_true(pmc_group_kind.restore(machine.group, saved));
    fake_kernel_pass(1 << 20, 1 << 20);
    assert_int_equal(json_integer_value(machine_read(0, "value")), before + (2 << 20));
    machine_scrape();
    assert_series("group_events_total cpu=0 event=rff", (UINT64_C(1) << 63) + (512 << 20));
    json_decref(saved);
}

enum { CPUS = 4, SEEDS = 30, STEPS = 300 };

static void toggle_cpu(int cpu)
{
    struct pmc_cpus online = machine.host->possible;

    if (pmc_cpus_has(&fake_kernel.offline, cpu))
        fake_kernel_plug(cpu);
    else
        fake_kernel_unplug(cpu);
    pmc_cpus_subtract(&online, &fake_kernel.offline);

    json_t *list = pmc_cpus_json(&online);
    machine_write("devices/system/cpu/online", json_string_value(list));
    json_decref(list);
}

/* Each set gets its own share, often none, of a time that is sometimes long. */
static void pass_unevenly(unsigned *seed)
{
    uint64_t time = 1 + rand_r(seed) % (rand_r(seed) % 8 ? 100000 : 2 * PMC_SECOND);

    for (struct fake_event *event = NULL; (event = fake_kernel_next(event));)
        fake_event_pass(event, time, rand_r(seed) % 3 ? rand_r(seed) % (time + 1) : 0);
}

static void check_against(json_t *highest)
{
    const char *key;
    json_t *value;

    machine_scrape();
    json_object_foreach(machine.series, key, value) {
        if (json_real_value(value) < json_real_value(json_object_get(highest, key)))
            fail_msg("%s fell", key);
        json_object_set(highest, key, value);
    }
    assert_true(fake_kernel.open <= machine.group->needs.descriptors);
}

static void disturb(unsigned seed, const char *aggregate)
{
    json_t *highest = json_object();
    bool running = true;

    assert_true(machine_arm("{'sets': ['r1,r2', 'r3'], 'aggregate': '%s'}", aggregate));
    for (int step = 0; step < STEPS; step++) {
        int action = rand_r(&seed) % 12;

        fake_kernel.read_error = rand_r(&seed) % 20 ? 0 : EIO;
        fake_kernel.descriptors = rand_r(&seed) % 20 ? 0 : 1;
        if (rand_r(&seed) % 2)
            pmc_host_refresh(machine.host);
        if (action == 0)
            pmc_group_kind.run(machine.group, running = !running);
        else if (action == 1)
            pmc_group_kind.reset(machine.group);
        else if (action == 2)
            toggle_cpu(1 + rand_r(&seed) % (CPUS - 1));
        else if (action == 3)
            assert_true(json_real_value(machine_read(0, "running_seconds")) <=
                        json_real_value(machine_read(0, "enabled_seconds")));
        else if (action < 8)
            check_against(highest);
        else
            pass_unevenly(&seed);
    }

    /* Whatever went before, it is counting on every online CPU in the end. */
    fake_kernel.read_error = 0;
    fake_kernel.descriptors = 0;
    pmc_host_refresh(machine.host);
    if (!running)
        pmc_group_kind.run(machine.group, true);
    check_against(highest);
    machine_await_repair();
    fake_kernel_pass(PMC_SECOND, PMC_SECOND);
    pmc_group_kind.reset(machine.group);
    fake_kernel_pass(1000, 500);
    assert_int_equal(json_integer_value(machine_read(2, "value")),
                     1000 * fake_rate(3) * pmc_cpus_count(&machine.host->online));
    json_decref(highest);
}

static void no_total_falls_under_any_sequence_of_disturbances(void **state PMC_UNUSED)
{
    static const char *const aggregates[] = {"cpu", "socket", "host"};

    machine_boot_plain(CPUS, 2);
    for (unsigned seed = 0; seed < SEEDS; seed++)
        disturb(seed, aggregates[seed % PMC_COUNT(aggregates)]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(each_interval_is_scaled_by_its_own_times),
        MACHINE_TEST(a_sliver_of_a_turn_does_not_stand_for_a_long_wait),
        MACHINE_TEST(a_set_that_gets_no_turn_is_starved_and_not_zero),
        MACHINE_TEST(one_of_many_cgroups_is_not_starved_for_having_run_only_briefly),
        MACHINE_TEST(a_long_starvation_is_never_guessed_at),
        MACHINE_TEST(a_failed_read_is_a_gap_and_loses_nothing),
        MACHINE_TEST(a_cpu_that_comes_back_carries_on_from_its_last_counts),
        MACHINE_TEST(a_cpu_that_went_and_came_unseen_is_noticed_even_when_stopped),
        MACHINE_TEST(a_cpu_that_cannot_be_reopened_is_a_gap_until_it_can),
        MACHINE_TEST(a_scrape_reads_once_for_each_set_and_cpu_and_never_when_stopped),
        MACHINE_TEST(a_group_holds_320_events_and_no_more),
        MACHINE_TEST(saved_totals_and_readings_carry_on_in_a_new_group),
        MACHINE_TEST(no_total_falls_under_any_sequence_of_disturbances),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

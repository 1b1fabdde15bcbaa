/* BPF's rows on their way to cgroups' totals, on a PMU that multiplexes, wraps and loses CPUs. */
#include "collectors/group/cgroup/hierarchy.h"
#include "tests/unit/fake_machine.h"

#define TURN        PMC_LONGEST_TURN
#define OF(name, r) "group_events_total cgroup=/pmc-fake-" name " event=" r
#define MATCHES     "'cgroups': '/pmc-fake-*'"

static void use_bpf(void)
{
    char mount[PATH_MAX];
    struct stat status;

    if (pmc_hierarchy_find(machine.host, mount, &machine.error) != 2 || stat(mount, &status) != 0)
        skip();
    fake_bpf = (struct fake_bpf){.present = true, .lends_times = true, .root = status.st_ino};
}

static uint64_t make(const char *name)
{
    char full[64];

    snprintf(full, sizeof full, "pmc-fake-%s", name);
    return fake_bpf_mkdir(fake_bpf.root, full, 0);
}

static void work(int cpu, uint64_t cgroup, uint64_t time, uint64_t on_pmu)
{
    fake_bpf_switch(cpu, cgroup);
    fake_kernel_pass(time, on_pmu);
    fake_bpf_switch(cpu, fake_bpf.root);
}

static void each_cgroup_is_scaled_by_its_own_times(void **state PMC_UNUSED)
{
    machine_boot_plain(1, 1);
    use_bpf();
    assert_true(machine_arm("{'events': 'r1', " MATCHES "}"));
    uint64_t half = make("half"), whole = make("whole"), never = make("never");

    work(0, half, 4 * TURN, 2 * TURN);
    work(0, whole, 3 * TURN, 3 * TURN);
    work(0, never, TURN, 0);
    machine_scrape();
    assert_series(OF("half", "r1"), 4 * TURN * fake_rate(1));
    assert_series("group_running_seconds_total cgroup=/pmc-fake-half", 2 * TURN);
    assert_series(OF("whole", "r1"), 3 * TURN * fake_rate(1));
    assert_absent(OF("never", "r1"));
    assert_int_equal(machine.group->gaps.count, 0);
}

static void a_host_group_and_cgroups_share_one_set_and_one_interrupt(void **state PMC_UNUSED)
{
    machine_boot_plain(2, 1);
    use_bpf();
    struct pmc_object *host = machine_keep("{'events': 'r1,r2', 'aggregate': 'host'}");
    size_t open = fake_kernel.open;

    assert_true(machine_arm("{'events': 'r2,r1', " MATCHES "}"));
    assert_int_equal(fake_kernel.open, open);
    work(1, make("a"), 1000, 1000);
    fake_kernel.reads = fake_bpf.flushes = 0;
    machine_scrape();
    assert_series(OF("a", "r2"), 1000 * fake_rate(2));
    assert_int_equal(fake_bpf.flushes, 2);
    assert_int_equal(fake_kernel.reads, 0);

    /* A kernel that lends no times costs a read, and gives the same. */
    fake_bpf.lends_times = false;
    fake_kernel_pass(1000, 500);
    machine_scrape();
    machine_use(host);
    machine_scrape();
    assert_series("group_events_total event=r2", 2 * 2000 * fake_rate(2));
    assert_series("group_running_seconds_total", 2 * 1500);
}

static void arming_and_stopping_one_group_loses_no_count_of_another(void **state PMC_UNUSED)
{
    machine_boot_plain(2, 2);
    use_bpf();
    struct pmc_object *first = machine_keep("{'events': 'r1', " MATCHES "}");

    fake_bpf_switch(1, make("a"));
    fake_kernel_pass(1, 1);
    assert_true(machine_arm("{'events': 'r1', 'cpus': '0', " MATCHES "}"));
    fake_kernel_pass(20, 20);
    machine_scrape();
    assert_series(OF("a", "r1"), 0);
    assert_true(machine_arm("{'sets': ['r1', 'r3'], 'aggregate': 'socket', " MATCHES "}"));
    fake_kernel_pass(300, 300);
    pmc_group_kind.run(machine.group, false);
    fake_kernel_pass(4000, 4000);
    machine_scrape();
    assert_series("group_events_total set=1 cgroup=/pmc-fake-a socket=1 event=r3",
                  300 * fake_rate(3));
    assert_series("group_events_total set=0 cgroup=/pmc-fake-a socket=0 event=r1", 0);

    machine_use(first);
    machine_scrape();
    assert_series(OF("a", "r1"), 4321 * fake_rate(1));
}

static void a_row_that_is_wider_than_a_block_comes_whole(void **state PMC_UNUSED)
{
    char events[256] = "r1", *end = events + 2;

    for (int event = 2; event <= 2 * PMC_BPF_BLOCK; event++)
        end += sprintf(end, ",r%x", event);
    machine_boot_plain(1, 1);
    use_bpf();
    assert_true(machine_arm("{'events': '%s', " MATCHES "}", events));
    work(0, make("a"), 2 * TURN, TURN);
    work(0, make("b"), TURN, TURN);
    machine_scrape();
    assert_series(OF("a", "r1"), 2 * TURN * fake_rate(1));
    assert_series(OF("a", "r20"), 2 * TURN * fake_rate(0x20));
    assert_series(OF("b", "r20"), TURN * fake_rate(0x20));
}

static void a_cpu_that_returns_counts_for_cgroups_again(void **state PMC_UNUSED)
{
    machine_boot_plain(2, 1);
    use_bpf();
    assert_true(machine_arm("{'events': 'r1,r2', " MATCHES "}"));
    uint64_t cgroup = make("a");

    work(0, cgroup, 1, 1);
    fake_kernel_unplug(0);
    machine_online("1");
    work(1, cgroup, 20, 20);
    fake_kernel_plug(0);
    machine_online("0-1");
    work(0, cgroup, 300, 300);
    machine_scrape();
    assert_series(OF("a", "r2"), 321 * fake_rate(2));
    assert_int_equal(machine.group->gaps.count, 0);
}

static void a_cgroups_instructions_go_on_when_their_register_wraps(void **state PMC_UNUSED)
{
    const uint64_t hour = 60 * PMC_MINUTE;

    machine_boot_zen();
    use_bpf();
    assert_true(machine_arm("{'preset': 'ipc', " MATCHES "}"));
    uint64_t cgroup = make("a");

    for (int hours = 0; hours < 48; hours++) {
        work(0, cgroup, hour, hour);
        machine_scrape();
    }
    assert_series(OF("a", "instructions"), 48 * hour * fake_rate(IRPERF));
}

static void a_cgroup_that_is_no_match_counts_for_the_one_above(void **state PMC_UNUSED)
{
    machine_boot_plain(1, 1);
    use_bpf();
    assert_true(machine_arm("{'events': 'r1', " MATCHES "}"));
    uint64_t outer = make("a"), inner = fake_bpf_mkdir(outer, "inner", 1000);

    work(0, inner, 1, 1); /* in a row of its own, until the daemon has heard of it */
    machine_scrape();
    work(0, inner, 20, 20);
    fake_bpf_rmdir(inner);
    fake_bpf_rmdir(outer);
    machine_scrape();
    assert_series(OF("a", "r1"), 21 * fake_rate(1));
}

static void rows_that_are_lost_just_before_a_stop_are_a_gap(void **state PMC_UNUSED)
{
    machine_boot_plain(1, 1);
    use_bpf();
    assert_true(machine_arm("{'events': 'r1', " MATCHES "}"));
    work(0, make("a"), 1, 1);
    pmc_bpf_shared(machine.groups->follower.tree->bpf)->lost_rows++;
    pmc_group_kind.run(machine.group, false);
    machine_scrape();
    assert_series("unavailable item=records reason=limit", 1);
}

static void rows_that_were_lost_before_a_start_are_no_gap(void **state PMC_UNUSED)
{
    machine_boot_plain(1, 1);
    use_bpf();
    struct pmc_object *first = machine_keep("{'events': 'r1', " MATCHES "}");

    work(0, make("a"), 1, 1);
    pmc_bpf_shared(machine.groups->follower.tree->bpf)->lost_rows++;
    assert_true(machine_arm("{'events': 'r1', " MATCHES "}"));
    size_t gaps_of_second = machine.group->gaps.count;
    machine_use(first);
    assert_int_equal(gaps_of_second, 0);
    assert_int_equal(first->gaps.count, 1);
}

/* A drain interrupts every CPU, and frees the room for the next such cgroup. */
static void a_tenants_cgroup_that_finds_room_late_hurries_no_drain(void **state PMC_UNUSED)
{
    machine_boot_plain(1, 1);
    use_bpf();
    machine.host->limits.series = 1000;
    machine.host->limits.cgroups_per_user = 1;
    assert_true(machine_arm("{'events': 'r1', " MATCHES "}"));
    uint64_t first = fake_bpf_mkdir(fake_bpf.root, "pmc-fake-first", 1000);

    fake_bpf_mkdir(fake_bpf.root, "pmc-fake-next", 1000);
    fake_bpf_rmdir(first);
    machine_scrape();
    int64_t before = pmc_now();
    machine_scrape();
    assert_series("group_enabled_seconds_total cgroup=/pmc-fake-next", 0);
    assert_true(machine.groups->follower.drain.due > before + 100 * PMC_MILLISECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(each_cgroup_is_scaled_by_its_own_times),
        MACHINE_TEST(a_host_group_and_cgroups_share_one_set_and_one_interrupt),
        MACHINE_TEST(arming_and_stopping_one_group_loses_no_count_of_another),
        MACHINE_TEST(a_row_that_is_wider_than_a_block_comes_whole),
        MACHINE_TEST(a_cpu_that_returns_counts_for_cgroups_again),
        MACHINE_TEST(a_cgroups_instructions_go_on_when_their_register_wraps),
        MACHINE_TEST(a_cgroup_that_is_no_match_counts_for_the_one_above),
        MACHINE_TEST(rows_that_are_lost_just_before_a_stop_are_a_gap),
        MACHINE_TEST(rows_that_were_lost_before_a_start_are_no_gap),
        MACHINE_TEST(a_tenants_cgroup_that_finds_room_late_hurries_no_drain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What reaches the kernel on hybrid and many-socket machines, and what a group may be allowed. */
#include <math.h>
#include <unistd.h>

#include "tests/unit/fake_machine.h"

enum { CORE = 4, ATOM = 10, IMC_0 = 20, IMC_1 = 21, POWER = 30 };

static void boot_hybrid(void)
{
    machine_write(PMUS "cpu_core/type", "4");
    machine_write(PMUS "cpu_core/cpus", "0-1");
    machine_write(PMUS "cpu_atom/type", "10");
    machine_write(PMUS "cpu_atom/cpus", "2-5");
    machine_boot(6, 1);
}

static void write_package_pmu(const char *pmu, const char *type, const char *event,
                              const char *scale, const char *unit)
{
    const char *files[][3] = {
        {"type", "", type},        {"cpumask", "", "0,4"},   {"format/event", "", "config:0-7"},
        {event, "", "event=0x03"}, {event, ".scale", scale}, {event, ".unit", unit},
    };
    char name[128];

    for (size_t i = 0; i < PMC_COUNT(files); i++) {
        snprintf(name, sizeof name, PMUS "%s/%s%s", pmu, files[i][0], files[i][1]);
        machine_write(name, files[i][2]);
    }
}

static void boot_server(void)
{
    write_package_pmu("uncore_imc_0", "20", "events/cas_count_read", "6.103515625e-5", "MiB");
    write_package_pmu("uncore_imc_1", "21", "events/cas_count_read", "6.103515625e-5", "MiB");
    write_package_pmu("power", "30", "events/energy-pkg", "2.3283064365386962890625e-10", "Joules");
    machine_boot_plain(8, 2);
}

/* A bit for each CPU on which this event is open; no CPU has it twice. */
static unsigned cpus_with(uint32_t type, uint64_t config)
{
    unsigned cpus = 0;

    for (const struct fake_event *event = NULL; (event = fake_kernel_next(event));) {
        if (event->attr.type != type || event->attr.config != config)
            continue;
        assert_false(cpus >> event->cpu & 1);
        cpus |= 1U << event->cpu;
    }
    return cpus;
}

static void a_hybrid_cpu_counts_on_each_core_pmu_with_its_own_cpus(void **state PMC_UNUSED)
{
    boot_hybrid();
    assert_true(machine_arm("{'events': 'cycles,instructions,page-faults', 'aggregate': 'host'}"));

    assert_int_equal(cpus_with(PERF_TYPE_HARDWARE, (uint64_t)CORE << 32), 0x03);
    assert_int_equal(cpus_with(PERF_TYPE_HARDWARE, (uint64_t)CORE << 32 | 1), 0x03);
    assert_int_equal(cpus_with(PERF_TYPE_HARDWARE, (uint64_t)ATOM << 32), 0x3c);
    assert_int_equal(cpus_with(PERF_TYPE_HARDWARE, (uint64_t)ATOM << 32 | 1), 0x3c);
    assert_int_equal(cpus_with(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS), 0x3f);

    fake_kernel_pass(1000, 1000);
    machine_scrape();
    assert_series("group_events_total pmu=cpu_core event=instructions", 2 * 2000);
    assert_series("group_events_total pmu=cpu_atom event=instructions", 4 * 2000);
    assert_series("group_enabled_seconds_total pmu=software", 6 * 1000);
}

static void a_list_of_cpus_may_leave_one_kind_of_core_out(void **state PMC_UNUSED)
{
    boot_hybrid();
    assert_true(machine_arm("{'events': 'cycles', 'cpus': '3-4'}"));
    assert_int_equal(cpus_with(PERF_TYPE_HARDWARE, (uint64_t)CORE << 32), 0);
    assert_int_equal(cpus_with(PERF_TYPE_HARDWARE, (uint64_t)ATOM << 32), 0x18);
    assert_string_equal(json_string_value(machine_read(0, "pmu")), "cpu_atom");
    assert_null(machine_read(1, "event"));

    assert_false(machine_arm("{'events': 'cpu_core/config=1/', 'cpus': '3-4'}"));
    assert_string_equal(machine.error.field, "events[0]");
}

/* The kernel calls it enabled wherever the process runs, and scaling by that would double it. */
static void a_process_is_not_scaled_up_for_its_time_on_the_other_cores(void **state PMC_UNUSED)
{
    boot_hybrid();
    assert_true(machine_arm("{'events': 'cycles', 'pid': %d}", getpid()));

    for (struct fake_event *event = NULL; (event = fake_kernel_next(event));) {
        bool multiplexed = event->cpu == 2 && event->attr.type == PERF_TYPE_HARDWARE;
        uint64_t there = event->cpu == 0 ? 300 : event->cpu == 2 ? 700 : 0;
        fake_event_pass(event, 1000, multiplexed ? there / 2 : there);
    }
    machine_scrape();
    assert_series("group_events_total pmu=cpu_core event=cycles", 300);
    assert_series("group_events_total pmu=cpu_atom event=cycles", 700);
    assert_series("group_running_seconds_total pmu=cpu_atom", 350);
    assert_int_equal(machine.group->gaps.count, 0);
}

static void uncore_opens_once_a_package_on_every_box_with_its_unit(void **state PMC_UNUSED)
{
    boot_server();
    assert_true(machine_arm("{'events': ['uncore_imc/cas_count_read/', 'power/energy-pkg/'],"
                            " 'aggregate': 'socket', 'mode': 'all'}"));
    assert_int_equal(cpus_with(IMC_0, 3), 0x11);
    assert_int_equal(cpus_with(IMC_1, 3), 0x11);
    assert_int_equal(cpus_with(POWER, 3), 0x11);
    assert_int_equal(fake_kernel.open, 6);
    for (const struct fake_event *event = NULL; (event = fake_kernel_next(event));)
        assert_false(event->attr.exclude_kernel || event->attr.exclude_guest || event->pid != -1);

    /* 2^32 counts: one joule, and as many lines of 64 bytes. */
    fake_kernel_pass(1 << 30, 1 << 30);
    machine_scrape();
    assert_series("group_events_total pmu=power socket=1 event=power/energy-pkg/ unit=Joules", 1);
    assert_series("group_events_total pmu=uncore_imc_1 socket=0 event=uncore_imc/cas_count_read/ "
                  "unit=MiB",
                  64 << 12);
    assert_true(json_real_value(machine_read(2, "value")) == 2.0);
    assert_int_equal(json_integer_value(machine_read(2, "raw")), INT64_C(2) << 32);
}

static void naming_any_cpu_of_a_package_names_its_uncore(void **state PMC_UNUSED)
{
    boot_server();
    assert_true(machine_arm("{'events': 'power/energy-pkg/,r1', 'cpus': '6-7'}"));
    assert_int_equal(cpus_with(POWER, 3), 0x10);
    assert_int_equal(cpus_with(CORE, 1), 0xc0);
}

static void a_package_is_counted_once_when_its_cpu_goes_offline(void **state PMC_UNUSED)
{
    boot_server();
    assert_true(machine_arm("{'events': 'power/energy-pkg/', 'aggregate': 'socket'}"));
    fake_kernel_pass(1 << 30, 1 << 30);

    /* The kernel moves the counter, which goes on counting. */
    machine_write(PMUS "power/cpumask", "0,5");
    machine_online("0-3,5-7");
    fake_kernel_pass(1 << 30, 1 << 30);
    machine_scrape();
    assert_int_equal(cpus_with(POWER, 3), 0x21);

    fake_kernel_pass(1 << 30, 1 << 30);
    machine_scrape();
    assert_series("group_events_total socket=1 event=power/energy-pkg/ unit=Joules", 3);
    assert_int_equal(machine.group->gaps.count, 0);
}

/* 1,503 counts of 2^-32 J in a nanosecond are 350 W, and wrap the kernel's count in 142 days. */
static void ten_years_of_package_power_are_right_throughout(void **state PMC_UNUSED)
{
    const int64_t day = 24 * 60 * PMC_MINUTE;
    const double daily = 2 * 1503.0 * (double)day / 0x1p32;

    boot_server();
    assert_true(machine_arm("{'events': 'power/energy-pkg/', 'aggregate': 'host'}"));
    for (struct fake_event *event = NULL; (event = fake_kernel_next(event));)
        event->rates[0] = 1503;
    for (int days = 1; days <= 3653; days++) {
        fake_kernel_pass(day, day);
        machine_scrape();
        json_t *joules = json_object_get(machine.series,
                                         "group_events_total event=power/energy-pkg/ unit=Joules");
        assert_true(fabs(json_real_value(joules) - days * daily) < 1e-3);
    }
    assert_true(fabs(json_real_value(machine_read(0, "value")) - 3653 * daily) < 1e-3);
    assert_true(json_real_value(machine_read(0, "raw")) > 0x1p64);
}

static void the_time_of_many_cpus_adds_up_past_64_bits(void **state PMC_UNUSED)
{
    machine_boot_plain(8, 1);
    assert_true(machine_arm("{'events': 'r1', 'aggregate': 'host'}"));
    fake_kernel_pass(UINT64_C(1) << 62, UINT64_C(1) << 62);
    machine_scrape();
    assert_true(json_real_value(json_object_get(machine.series, "group_enabled_seconds_total")) ==
                0x1p65 / 1e9);
    assert_true(json_real_value(json_object_get(machine.series, "group_events_total event=r1")) ==
                0x1p66);
}

static void a_snapshot_event_is_a_gauge_that_may_fall(void **state PMC_UNUSED)
{
    write_package_pmu("cqm", "40", "events/occupancy", "1", "Bytes");
    machine_write(PMUS "cqm/events/occupancy.snapshot", "1");
    machine_boot_plain(8, 2);
    assert_true(machine_arm("{'events': 'cqm/occupancy/', 'cpus': '0'}"));

    for (uint64_t level = 900; level > 0; level -= 300) {
        fake_kernel_pass(1000, 1000);
        fake_kernel_next(NULL)->fruitless = fake_kernel_next(NULL)->running - level / 4;
        pmc_group_kind.reset(machine.group);
        fake_kernel_next(NULL)->fruitless += 10;
        fake_kernel_pass(10, 10);
        machine_scrape();
        assert_series("group_snapshot cpu=0 event=cqm/occupancy/ unit=Bytes", level);
        assert_absent("group_events_total cpu=0 event=cqm/occupancy/ unit=Bytes");
        assert_int_equal(json_integer_value(machine_read(0, "value")), level);
    }
    pmc_group_kind.run(machine.group, false);
    machine_scrape();
    assert_absent("group_snapshot cpu=0 event=cqm/occupancy/ unit=Bytes");
}

static void a_per_core_pmu_opens_only_on_the_cores_that_are_named(void **state PMC_UNUSED)
{
    static const char *const siblings[] = {"0,2", "1,3", "0,2", "1,3"};
    char name[80];

    write_package_pmu("cstate_core", "50", "events/c6-residency", "1", "");
    machine_write(PMUS "cstate_core/cpumask", "0-1");
    for (size_t cpu = 0; cpu < PMC_COUNT(siblings); cpu++) {
        snprintf(name, sizeof name, "devices/system/cpu/cpu%zu/topology/thread_siblings_list", cpu);
        machine_write(name, siblings[cpu]);
    }
    machine_boot_plain(4, 1);
    assert_true(machine_arm("{'events': 'cstate_core/c6-residency/', 'cpus': '3'}"));
    assert_int_equal(cpus_with(50, 3), 0x2);
}

static void uncore_is_refused_for_a_process(void **state PMC_UNUSED)
{
    boot_server();
    assert_false(machine_arm("{'events': 'r1,power/energy-pkg/', 'pid': %d}", getpid()));
    assert_int_equal(machine.error.kind, PMC_UNSUPPORTED);
    assert_string_equal(machine.error.field, "events[1]");
}

static void sockets_add_up_their_cpus(void **state PMC_UNUSED)
{
    boot_server();
    assert_true(machine_arm("{'events': 'r1', 'cpus': '1-4', 'aggregate': 'socket'}"));
    fake_kernel_pass(1000, 1000);
    machine_scrape();
    assert_series("group_events_total socket=0 event=r1", 3 * 2000);
    assert_series("group_events_total socket=1 event=r1", 2000);
}

static void each_mode_sets_its_exclude_bits(void **state PMC_UNUSED)
{
    static const struct {
        const char *mode;
        bool user, kernel, hypervisor, guest;
    } cases[] = {
        {"'all'", true, true, true, true},
        {"'user'", true, false, false, false},
        {"'supervisor'", false, true, false, false},
        {"['kernel', 'hypervisor']", false, true, true, false},
        {"['user', 'guest']", true, false, false, true},
    };

    machine_boot_plain(1, 1);
    for (size_t i = 0; i < PMC_COUNT(cases); i++) {
        assert_true(machine_arm("{'events': 'r1,r2', 'mode': %s}", cases[i].mode));
        for (const struct fake_event *event = NULL; (event = fake_kernel_next(event));) {
            if (event->attr.type == PERF_TYPE_SOFTWARE)
                continue; /* the clock */
            assert_int_equal(event->attr.exclude_user, !cases[i].user);
            assert_int_equal(event->attr.exclude_kernel, !cases[i].kernel);
            assert_int_equal(event->attr.exclude_hv, !cases[i].hypervisor);
            assert_int_equal(event->attr.exclude_guest, !cases[i].guest);
        }
    }
}

static void only_core_and_software_events_of_a_target_are_a_jobs(void **state PMC_UNUSED)
{
    machine_write(PMUS "msr/type", "11");
    machine_boot_plain(2, 1);

    assert_true(machine_arm("{'events': 'cycles,page-faults', 'pid': %d}", getpid()));
    assert_int_equal(machine.group->needs.cpu, PMC_CPU_JOB);
    assert_int_equal(machine.group->needs.pid, getpid());
    assert_true(machine.group->needs.cgroup && machine.group->needs.pid_started);

    assert_true(machine_arm("{'events': 'cycles,page-faults'}"));
    assert_int_equal(machine.group->needs.cpu, PMC_CPU_SYSTEM);
    assert_true(machine_arm("{'sets': [['cycles'], ['msr/config=0/']], 'pid': %d}", getpid()));
    assert_int_equal(machine.group->needs.cpu, PMC_CPU_JOB); /* the TSC */
    assert_true(machine_arm("{'sets': [['cycles'], ['msr/config=4/']], 'pid': %d}", getpid()));
    assert_int_equal(machine.group->needs.cpu, PMC_CPU_SYSTEM);
    assert_non_null(strstr(machine.group->needs.why, "msr/config=4/"));
#ifdef __x86_64__
    assert_true(machine_arm("{'events': 'r20003c', 'pid': %d}", getpid())); /* any=1 */
    assert_int_equal(machine.group->needs.cpu, PMC_CPU_SYSTEM);
#endif
}

static void a_configured_group_counts_what_it_can(void **state PMC_UNUSED)
{
    machine_boot_plain(1, 1);
    fake_kernel.unknown = 7;
    fake_kernel.counters = 2;
    assert_false(machine_arm("{'events': 'r7,r1,r2'}"));
    assert_int_equal(machine.error.kind, PMC_UNSUPPORTED);

    machine.from_config = true;
    assert_true(machine_arm("{'events': 'r7,r1,r2,r3'}"));
    fake_kernel_pass(10, 10);
    machine_scrape();
    assert_series("unavailable item=r7 reason=unsupported", 1);
    assert_series("group_events_total cpu=0 event=r1", 20);
    assert_series("group_events_total cpu=0 event=r2", 30);
    assert_series("unavailable item=r3 reason=limit", 1);
    assert_null(machine_read(0, "value"));
    assert_string_equal(json_string_value(machine_read(0, "reason")), "unsupported");

    assert_false(machine_arm("{'events': 'r7'}"));
    assert_non_null(strstr(machine.error.detail, "r7"));
}

static void a_set_too_big_is_refused_with_the_size_that_fits(void **state PMC_UNUSED)
{
    machine_boot_plain(2, 1);
    fake_kernel.counters = 3;
    assert_false(machine_arm("{'sets': [['r1'], ['r1', 'r2', 'r3', 'r4']]}"));
    assert_int_equal(machine.error.kind, PMC_LIMIT);
    assert_string_equal(machine.error.field, "sets[1][3]");
    assert_non_null(strstr(machine.error.hint, "at most 3"));
    assert_int_equal(fake_kernel.open, 0);
}

static void running_out_of_descriptors_at_any_point_leaves_none_open(void **state PMC_UNUSED)
{
    machine_boot_plain(4, 1);
    for (fake_kernel.descriptors = 1; !machine_arm("{'events': 'r1,r2,page-faults'}");
         fake_kernel.descriptors++) {
        assert_int_equal(machine.error.kind, PMC_LIMIT);
        assert_int_equal(fake_kernel.open, 0);
    }
    assert_true(fake_kernel.descriptors >= 4 * 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(a_hybrid_cpu_counts_on_each_core_pmu_with_its_own_cpus),
        MACHINE_TEST(a_list_of_cpus_may_leave_one_kind_of_core_out),
        MACHINE_TEST(a_process_is_not_scaled_up_for_its_time_on_the_other_cores),
        MACHINE_TEST(uncore_opens_once_a_package_on_every_box_with_its_unit),
        MACHINE_TEST(naming_any_cpu_of_a_package_names_its_uncore),
        MACHINE_TEST(a_package_is_counted_once_when_its_cpu_goes_offline),
        MACHINE_TEST(ten_years_of_package_power_are_right_throughout),
        MACHINE_TEST(the_time_of_many_cpus_adds_up_past_64_bits),
        MACHINE_TEST(a_snapshot_event_is_a_gauge_that_may_fall),
        MACHINE_TEST(a_per_core_pmu_opens_only_on_the_cores_that_are_named),
        MACHINE_TEST(uncore_is_refused_for_a_process),
        MACHINE_TEST(sockets_add_up_their_cpus),
        MACHINE_TEST(each_mode_sets_its_exclude_bits),
        MACHINE_TEST(only_core_and_software_events_of_a_target_are_a_jobs),
        MACHINE_TEST(a_configured_group_counts_what_it_can),
        MACHINE_TEST(a_set_too_big_is_refused_with_the_size_that_fits),
        MACHINE_TEST(running_out_of_descriptors_at_any_point_leaves_none_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

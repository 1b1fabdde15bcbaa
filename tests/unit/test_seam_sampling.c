/* Sampled sets on a PMU that multiplexes, starves and loses CPUs. The test takes the samples. */
#include <errno.h>

#include "collectors/group/core/target.h"
#include "tests/unit/fake_machine.h"

/* No tick comes before 2069. */
#define NEVER "'period': '100y', 'aggregate': 'host'"

static double counts[PMC_MAX_EVENTS];

static enum pmc_sample_state sample(void)
{
    const struct pmc_group *group = machine.group->self;

    return group->plan.feeds->type->sample(group->plan.feeds, pmc_only_target(group), counts);
}

static json_int_t total(void)
{
    return json_integer_value(machine_read(0, "value"));
}

static void scaled_samples_add_up_to_the_total_whoever_else_reads(void **state PMC_UNUSED)
{
    double sum = 0;

    machine_boot_plain(2, 1);
    assert_true(machine_arm("{'events': 'r1,r2', " NEVER "}"));
    for (int turn = 1; turn <= 40; turn++) {
        fake_kernel_pass(PMC_LONGEST_TURN, PMC_LONGEST_TURN / (1 + turn % 4));
        if (turn % 3 == 0)
            total();
        if (turn % 2 == 0) {
            assert_int_equal(sample(), PMC_SAMPLE_WHOLE);
            sum += counts[0];
        }
    }
    assert_int_equal(sum, total());
    assert_int_equal(sum, 2 * 40 * PMC_LONGEST_TURN * fake_rate(1));
}

static void a_period_with_no_turn_or_a_failed_read_is_broken(void **state PMC_UNUSED)
{
    machine_boot_plain(1, 1);
    assert_true(machine_arm("{'events': 'r1', " NEVER "}"));
    fake_kernel_pass(1000, 0);
    assert_int_equal(sample(), PMC_SAMPLE_BROKEN);
    fake_kernel_pass(1000, 1000);
    assert_int_equal(sample(), PMC_SAMPLE_WHOLE);

    fake_kernel.read_error = EIO;
    assert_int_equal(sample(), PMC_SAMPLE_BROKEN);
    fake_kernel.read_error = 0;
    assert_int_equal(sample(), PMC_SAMPLE_WHOLE);
}

static void check_hotplug(const char *what, uint64_t rate)
{
    machine_boot_plain(2, 1);
    assert_true(machine_arm("{%s, " NEVER "}", what));
    size_t open = fake_kernel.open;

    fake_kernel_pass(1000, 1000);
    fake_kernel_unplug(1);
    for (int turn = 0; turn < 2; turn++) {
        assert_int_equal(sample(), PMC_SAMPLE_WHOLE);
        assert_int_equal(counts[0], (turn ? 1000 : 2000) * rate);
        fake_kernel_pass(1000, 1000);
    }
    assert_int_equal(fake_kernel.open, open);

    fake_kernel_plug(1);
    assert_int_equal(total(), 4000 * rate);
    machine_await_repair();
    fake_kernel_pass(1000, 1000);
    sample();
    assert_int_equal(counts[0], 3000 * rate);
    assert_int_equal(total(), 6000 * rate);
}

static void a_cpu_that_a_sample_finds_dead_is_reopened_by_the_loop(void **state PMC_UNUSED)
{
    check_hotplug("'events': 'r1,r2'", fake_rate(1));
}

static void so_is_the_shared_pair(void **state PMC_UNUSED)
{
    check_hotplug("'preset': 'ipc'", fake_rate(PERF_COUNT_HW_INSTRUCTIONS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(scaled_samples_add_up_to_the_total_whoever_else_reads),
        MACHINE_TEST(a_period_with_no_turn_or_a_failed_read_is_broken),
        MACHINE_TEST(a_cpu_that_a_sample_finds_dead_is_reopened_by_the_loop),
        MACHINE_TEST(so_is_the_shared_pair),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The workloads, and the meter that times them, on the real machine. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <unistd.h>

#include <cmocka.h>

#include "collectors/slice/results.h"
#include "pmc/duration.h"

static const atomic_bool never;

static bool run(enum pmc_workload_id id, uint64_t iterations, unsigned variant)
{
    return pmc_workloads[id].run(&(struct pmc_work_order){iterations, variant, &never});
}

static void every_workload_has_a_name_and_a_row(void **state PMC_UNUSED)
{
    assert_null(pmc_workload_names[PMC_WORKLOADS]);
    for (int id = PMC_WORKLOAD_NOP; id < PMC_WORKLOADS; id++) {
        assert_non_null(pmc_workload_names[id]);
        assert_non_null(pmc_workloads[id].run);
    }
}

static void clean_runs_of_any_length_are_right(void **state PMC_UNUSED)
{
    for (int id = PMC_WORKLOAD_NOP; id < PMC_WORKLOADS; id++) {
        for (uint64_t iterations = 0; iterations < 200; iterations++)
            assert_true(run(id, iterations, 0));
        assert_true(run(id, 50 * pmc_workloads[id].iterations, 0));
    }
}

static void every_surface_is_solved_over_the_whole_grid(void **state PMC_UNUSED)
{
    unsigned variant = 0;

    for (; pmc_surface_names[variant]; variant++)
        assert_true(run(PMC_WORKLOAD_CONIC, 64 * 64, variant));
    assert_int_equal(variant, 6);
}

/* Any run is whole rounds of 8192 darts and one shorter round, all from the same seed. */
static void monte_carlo_cannot_fail_by_chance(void **state PMC_UNUSED)
{
    for (uint64_t darts = 1; darts <= 8192; darts++)
        assert_true(run(PMC_WORKLOAD_MONTE_CARLO, darts, 0));
}

static void *cancel_soon(void *cancelled)
{
    usleep(5000);
    *(atomic_bool *)cancelled = true;
    return NULL;
}

static void an_endless_run_ends_when_cancelled(void **state PMC_UNUSED)
{
    alarm(120);
    for (int id = PMC_WORKLOAD_NOP; id < PMC_WORKLOADS; id++) {
        atomic_bool cancelled = false;
        pthread_t thread;

        assert_int_equal(pthread_create(&thread, NULL, cancel_soon, &cancelled), 0);
        pmc_workloads[id].run(&(struct pmc_work_order){INT64_MAX, 0, &cancelled});
        assert_true(cancelled);
        pthread_join(thread, NULL);
    }
    alarm(0);
}

static void the_cost_of_reading_is_subtracted_but_never_below_zero(void **state PMC_UNUSED)
{
    assert_int_equal(pmc_measure_net((uint64_t[]){970, 1000, 1030, 1560}), 500);
    assert_int_equal(pmc_measure_net((uint64_t[]){970, 1000, 9000, 9530}), 500);
    assert_int_equal(pmc_measure_net((uint64_t[]){100, 1000, 1030, 1560}), 500);
    assert_int_equal(pmc_measure_net((uint64_t[]){970, 1000, 1030, 1050}), 0);
    assert_int_equal(pmc_measure_net((uint64_t[]){970, 1000, 1030, 900}), 0);
    assert_int_equal(pmc_measure_net((uint64_t[]){970, 1000, 900, 2000}), 0);
}

static bool doze_and_err(const struct pmc_work_order *work)
{
    if (work->iterations)
        usleep(20000);
    return !work->iterations;
}

static void a_run_that_leaves_its_cpu_is_marked_and_still_judged(void **state PMC_UNUSED)
{
    const struct pmc_workload workload = {.run = doze_and_err};
    const struct pmc_run_spec run_spec = {&workload, 1, 0, pmc_arch_clock(), PMC_COUNTER_NONE};
    struct pmc_run result;

    pmc_measure_run(&run_spec, &(struct pmc_thread_counters){0}, &never, &result);
    assert_true(result.preempted);
    assert_true(result.wrong);
    assert_false(result.counted);
}

/* The runs between a CPU's earlier totals and its present ones, after so many of this period. */
static json_int_t runs_in_window(int64_t period, int runs)
{
    const struct pmc_run_spec run_spec = {&pmc_workloads[PMC_WORKLOAD_NOP], .iterations = 1,
                                          .counter = PMC_COUNTER_NONE};
    struct pmc_cpus cpus = {0};

    pmc_cpus_add(&cpus, 7);
    struct pmc_results *results = pmc_results_new(&run_spec, &cpus, "s", NULL);
    results->hertz = 1e9;
    for (int i = 0; i < runs; i++)
        pmc_results_add(results, results->cpus,
                        &(struct pmc_run){.began = PMC_MINUTE + i * period, .ticks = 1000});

    json_t *earlier = pmc_results_describe_earlier(results);
    json_int_t before = json_integer_value(json_object_get(json_object_get(earlier, "7"), "runs"));
    json_decref(earlier);
    pmc_results_free(results);
    return runs - before;
}

static void the_window_has_half_a_minute_and_three_runs_or_up_to_twice_that(void **state PMC_UNUSED)
{
    for (int runs = 40; runs < 200; runs++) {
        assert_in_range(runs_in_window(PMC_SECOND, runs), 30, 60);
        assert_in_range(runs_in_window(PMC_MINUTE, runs), 3, 6);
    }
    assert_int_equal(runs_in_window(PMC_MINUTE, 2), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_workload_has_a_name_and_a_row),
        cmocka_unit_test(clean_runs_of_any_length_are_right),
        cmocka_unit_test(every_surface_is_solved_over_the_whole_grid),
        cmocka_unit_test(monte_carlo_cannot_fail_by_chance),
        cmocka_unit_test(an_endless_run_ends_when_cancelled),
        cmocka_unit_test(the_cost_of_reading_is_subtracted_but_never_below_zero),
        cmocka_unit_test(the_window_has_half_a_minute_and_three_runs_or_up_to_twice_that),
        cmocka_unit_test(a_run_that_leaves_its_cpu_is_marked_and_still_judged),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

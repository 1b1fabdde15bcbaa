/* A history, on a clock that the test sets. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "pmc/history.h"

#define PERIOD     (100 * PMC_MILLISECOND)
#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

enum { ROOM = 50, WINDOW = 10 };

static const struct pmc_family rate_family = {"rate", PMC_HISTOGRAM, ""};
static const struct pmc_family peak_family = {"peak", PMC_GAUGE, ""};

static struct {
    struct pmc_history *history;
    int64_t origin; /* the number of the period that ends at time 0 */
    int64_t step;   /* by which the wall clock has been set */
    struct pmc_native_histogram histogram;
    double peak;
} test;

static struct pmc_history *new_history(const char *first, const char *second)
{
    struct pmc_history_plan plan = {PERIOD, ROOM * PERIOD, WINDOW * PERIOD, 2,
                                    0,      &rate_family,  &peak_family};
    struct pmc_error error;
    struct pmc_history *history = pmc_history_new(&plan, &error);

    pmc_history_name(history, 0, json_pack("{s:s}", "event", first), NULL, NULL);
    pmc_history_name(history, 1, json_pack("{s:s}", "event", second), NULL, NULL);
    return history;
}

/* In periods. */
static struct pmc_moment at(double time)
{
    int64_t since = llround(time * PERIOD);

    return (struct pmc_moment){test.origin * PERIOD + since + test.step, since};
}

static void add(double time, double count)
{
    pmc_history_add(test.history, at(time), (double[]){count, NAN});
}

static double rate_of(size_t series, int number)
{
    double rate;

    pmc_history_read(test.history, series, test.origin + number, 1, &rate);
    return rate;
}

/* What was counted in each period from the first on. */
#define assert_counts(...)                                                                         \
    check_counts((double[]){__VA_ARGS__}, PMC_COUNT(((double[]){__VA_ARGS__})))

static void check_counts(const double *counts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double found = rate_of(0, (int)i + 1) / 10;

        if (isnan(counts[i]) ? !isnan(found) : !(fabs(found - counts[i]) < 1e-6))
            fail_msg("period %zu has %g, not %g", i + 1, found, counts[i]);
    }
}

static void note_peak(struct pmc_scrape *scrape PMC_UNUSED,
                      const struct pmc_family *family PMC_UNUSED,
                      struct pmc_labels *outer PMC_UNUSED, struct pmc_labels *inner PMC_UNUSED,
                      double value)
{
    test.peak = value;
}

static void note_histogram(struct pmc_scrape *scrape PMC_UNUSED,
                           const struct pmc_family *family PMC_UNUSED,
                           struct pmc_labels *outer PMC_UNUSED, struct pmc_labels *inner PMC_UNUSED,
                           const struct pmc_native_histogram *histogram)
{
    test.histogram = *histogram;
}

static void scrape(void)
{
    test.peak = NAN;
    test.histogram = (struct pmc_native_histogram){0};
    pmc_history_collect(
        test.history, &(struct pmc_scrape){.real = note_peak, .native_histogram = note_histogram});
}

/* Time 0 is ten seconds ago. */
static int set_up(void **state PMC_UNUSED)
{
    test.history = new_history("a", "b");
    test.origin = pmc_wall_clock() / PERIOD - 100;
    test.step = 0;
    pmc_history_start(test.history, at(0));
    return 0;
}

static int tear_down(void **state PMC_UNUSED)
{
    pmc_history_free(test.history);
    return 0;
}

static void a_steady_rate_stays_steady_however_late_the_reads(void **state PMC_UNUSED)
{
    add(1.4, 140);
    add(2.0, 60);
    add(3.5, 150);
    add(4.1, 60);
    assert_counts(100, 100, 100, 100);
}

static void the_periods_add_up_to_what_was_counted(void **state PMC_UNUSED)
{
    unsigned short seed[3] = {17};
    double total = 0, sum = 0;

    for (int tick = 1; tick <= 40; tick++) {
        double count = (double)(nrand48(seed) % 1000000);

        add(tick + erand48(seed) / 2, count);
        total += count;
        if (tick % 7 == 0) {
            add(tick + 0.6, 5);
            total += 5;
            pmc_history_stop(test.history);
            pmc_history_start(test.history, at(tick + 0.8));
        }
    }
    pmc_history_stop(test.history);
    for (int number = 1; number <= 41; number++)
        sum += rate_of(0, number) / 10;
    scrape();
    assert_true(fabs(sum - total) < 1e-3);
    assert_true(fabs(test.histogram.sum / 10 - total) < 1e-3);
}

static void periods_that_were_not_read_at_both_ends_are_null(void **state PMC_UNUSED)
{
    add(1, 100);
    add(3, 200); /* tick 2 was missed */
    add(4, 100);
    add(5, NAN);
    add(6, 200);
    add(7, 100);
    add(8.7, 170); /* too late */
    add(9, 30);
    add(10, 100);
    assert_counts(100, NAN, NAN, 100, NAN, NAN, 100, NAN, NAN, 100);
    assert_true(isnan(rate_of(1, 1)));
}

static void stopped_time_is_null(void **state PMC_UNUSED)
{
    add(1, 100);
    add(1.3, 30);
    pmc_history_stop(test.history);
    add(2, 1000);
    assert_int_equal(pmc_history_extent(test.history, at(90).wall).last, test.origin + 2);
    pmc_history_start(test.history, at(4.5));
    add(5, 50);
    assert_counts(100, 30, NAN, NAN, 50);
}

static void a_step_of_the_clock_makes_no_spike(void **state PMC_UNUSED)
{
    for (int tick = 1; tick <= 6; tick++)
        add(tick, 100);
    test.step = -3 * PERIOD - PERIOD / 2;
    add(7.5, 150);
    add(8.5, 100);
    add(9.5, 100);
    test.step += PERIOD / 2;
    add(10, 50);
    add(11, 100);
    add(12, 100);
    assert_counts(100, 100, 100, 100, NAN, 100, NAN, NAN, 100);
}

static void the_ring_keeps_the_latest_and_shows_a_stuck_reader_as_null(void **state PMC_UNUSED)
{
    for (int tick = 1; tick <= 70; tick++)
        add(tick, tick);
    struct pmc_history_extent extent = pmc_history_extent(test.history, at(70.5).wall);
    assert_int_equal(extent.first, test.origin + 21);
    assert_int_equal(extent.last, test.origin + 70);
    assert_true(isnan(rate_of(0, 20)) && rate_of(0, 21) == 210 && rate_of(0, 70) == 700);

    assert_int_equal(pmc_history_extent(test.history, at(75.5).wall).last, test.origin + 74);
    assert_true(isnan(rate_of(0, 74)));
}

static void the_peak_is_of_the_last_window_and_the_histogram_of_all(void **state PMC_UNUSED)
{
    for (int tick = 1; tick <= 100; tick++)
        add(tick, tick == 85 ? 9000 : tick == 100 ? 700 : 1);
    scrape();
    assert_true(test.peak == 7000);
    assert_true(test.histogram.sum == 97980);
}

static void a_successor_takes_over_the_series_of_the_same_name(void **state PMC_UNUSED)
{
    struct pmc_history *old = test.history;

    add(1, 100);
    test.history = new_history("c", "a");
    pmc_history_inherit(test.history, old);
    pmc_history_free(old);
    scrape();
    assert_true(isnan(rate_of(0, 1)) && rate_of(1, 1) == 1000 && test.histogram.sum == 1000);
}

static void saved_histograms_come_back_and_damaged_ones_do_not(void **state PMC_UNUSED)
{
    add(1, 100);
    add(2, 0);
    scrape();
    struct pmc_native_histogram before = test.histogram;
    json_t *saved = pmc_history_save(test.history);

    pmc_history_free(test.history);
    test.history = new_history("c", "a");
    assert_true(pmc_history_restore(test.history, saved));
    scrape();
    assert_memory_equal(&test.histogram, &before, sizeof before);

    json_array_set_new(json_object_iter_value(json_object_iter(saved)), 2,
                       json_pack("[[i, i]]", PMC_NATIVE_BUCKETS, 1));
    assert_false(pmc_history_restore(test.history, saved));
    json_decref(saved);
}

static void a_burst_is_in_the_recent_peaks_once_its_step_is_over(void **state PMC_UNUSED)
{
    size_t room = 5;

    test.origin = test.origin / 100 * 100; /* a step is 100 periods */
    pmc_history_free(test.history);
    test.history = new_history("a", "b");
    pmc_history_start(test.history, at(90));
    for (int number = 91; number <= 110; number++)
        add(number, number == 100 ? 70 : number == 101 ? 900 : 1);

    json_t *peaks = pmc_history_recent_peaks(test.history, at(199).wall, &room);
    json_t *values = json_object_get(json_array_get(json_object_get(peaks, "series"), 0), "values");
    assert_int_equal(json_integer_value(json_object_get(peaks, "end_seconds")) * PMC_SECOND,
                     at(100).wall);
    assert_int_equal(json_array_size(values), 60);
    assert_true(json_is_null(json_array_get(values, 58)));
    assert_true(json_real_value(json_array_get(values, 59)) == 700);
    json_decref(peaks);

    peaks = pmc_history_recent_peaks(test.history, at(3100).wall, &room);
    values = json_object_get(json_array_get(json_object_get(peaks, "series"), 0), "values");
    assert_true(json_real_value(json_array_get(values, 29)) == 700);
    assert_true(json_real_value(json_array_get(values, 30)) == 9000);
    json_decref(peaks);
    assert_null(pmc_history_recent_peaks(test.history, at(3100).wall, &room)); /* one is left */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_steady_rate_stays_steady_however_late_the_reads),
        TEST(the_periods_add_up_to_what_was_counted),
        TEST(periods_that_were_not_read_at_both_ends_are_null),
        TEST(stopped_time_is_null),
        TEST(a_step_of_the_clock_makes_no_spike),
        TEST(the_ring_keeps_the_latest_and_shows_a_stuck_reader_as_null),
        TEST(the_peak_is_of_the_last_window_and_the_histogram_of_all),
        TEST(a_burst_is_in_the_recent_peaks_once_its_step_is_over),
        TEST(a_successor_takes_over_the_series_of_the_same_name),
        TEST(saved_histograms_come_back_and_damaged_ones_do_not),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

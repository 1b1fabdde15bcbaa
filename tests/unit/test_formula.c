/* Formulas: their syntax, their values, and the sets that their events are packed into. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "pmc/metric.h"

/* Software events resolve on any host. software/config=N/ counts N here, and the named ones so. */
static const char *const named_counts[][2] = {
    {"page-faults", "600"},  {"task-clock", "4"},          {"cs", "0"},
    {"cs:u", "7"},           {"migrations", "nan"},        {"user_time", "3e9"},
    {"runqueue-wait", "20"}, {"runqueue-wait-others", "8"}};
static const double seconds = 2;

struct formula_bench {
    struct pmc_host *host;
    struct pmc_catalogue *catalogue;
    struct pmc_metrics *plan;
    struct pmc_error error;
    size_t counters; /* how many events fit in a set; 0 for any number */
};

static int set_up(void **state)
{
    struct formula_bench *bench = *state = calloc(1, sizeof *bench);

    assert_non_null(bench);
    assert_non_null(bench->host = pmc_host_new("/sys", "/proc", &bench->error));
    assert_non_null(bench->catalogue = pmc_catalogue_new(bench->host, &bench->error));
    pmc_catalogue_set_tables(bench->catalogue, "/nonexistent");
    return 0;
}

static int tear_down(void **state)
{
    struct formula_bench *bench = *state;

    pmc_metrics_free(bench->plan);
    pmc_catalogue_free(bench->catalogue);
    pmc_host_free(bench->host);
    free(bench);
    return 0;
}

static bool fits(void *context, PMC_UNUSED const struct pmc_event *const *events, size_t count)
{
    const struct formula_bench *bench = context;

    return !bench->counters || count <= bench->counters;
}

/* Takes over the formulas. */
static bool plan(struct formula_bench *bench, json_t *formulas, bool tolerant)
{
    const struct pmc_metrics_request request = {.formulas = formulas,
                                                .levels = PMC_LEVEL_ALL,
                                                .aggregate = PMC_BY_HOST,
                                                .tolerant = tolerant,
                                                .fits = fits,
                                                .context = bench};

    pmc_metrics_free(bench->plan);
    bench->plan = pmc_metrics_new(bench->catalogue, &request, &bench->error);
    json_decref(formulas);
    return bench->plan;
}

static double count_of(const char *name)
{
    for (size_t i = 0; i < PMC_COUNT(named_counts); i++)
        if (strcmp(name, named_counts[i][0]) == 0)
            return strtod(named_counts[i][1], NULL);
    return strchr(name, '=') ? strtod(strchr(name, '=') + 1, NULL) : NAN;
}

static double value_of(const struct formula_bench *bench, size_t index)
{
    double counts[PMC_MAX_METRIC_EVENTS];
    size_t place = 0, s, n;
    json_t *set, *name;

    json_array_foreach(bench->plan->sets, s, set)
        json_array_foreach(set, n, name)
            counts[place++] = count_of(json_string_value(name));
    assert_int_equal(place, bench->plan->event_count);
    return pmc_metric_value(bench->plan, index, &(struct pmc_measured){counts, seconds, NULL});
}

static void formulas_have_perfs_operators_functions_and_precedence(void **state)
{
    static const struct {
        const char *text;
        double value;
    } cases[] = {
        {"1 + 2 * 3 - 8 / 4 / 2", 6},
        {"(1 + 2) * -3 - -1", -8},
        {"1.5e3 + .5 + 1e-1 * 10 + 0x10", 1517.5},
        {"7.9 % 4 + 10 % 3.5", 4},
        {"1 + 1 > 1 & 2 < 1 + 2", 1},
        {"1 | 1 ^ 1", 1},
        {"1 ^ 1 & 0", 1},
        {"min(3, 2) + max(3, 4 if 1 else 5)", 6},
        {"1 if 0 else 2 if 0 else 3", 3},
        {"page\\-faults / task\\-clock", 150},
        {"page-faults/task-clock-task-clock", 146},
        {"\tpage-faults\r\n / duration_time", 300},
        {"user_time / duration_time", 1.5},
        {"(runqueue-wait-runqueue-wait-others) / task-clock", 3},
        {"software@config\\=5@ + software@config=6,name=x@u + cs:u", 18},
        {"source_count(page\\-faults)", 1},
        {"nonesuch@x@ if has_event(nonesuch@x@) else has_event(cs)", 1},
        {"strcmp_cpuid_str(nonesuch) & nonesuch@x@", 0},
        {"#core_wide + (#SMT_on < 2)", 2},
        {"d_ratio(page-faults, cs) + d_ratio(page-faults, task-clock)", 150},
        {"page-faults if cs < 1 else migrations", 600},
        /* No value. */
        {"page-faults / cs", NAN},
        {"1 / (1 / cs)", NAN},
        {"page-faults % cs", NAN},
        {"0 * migrations", NAN},
        {"max(migrations, 0)", NAN},
        {"d_ratio(migrations, cs)", NAN},
        {"1 if migrations > 0 else 2", NAN},
        {"1e308 * page-faults", NAN},
        {"NaN", NAN},
    };
    struct formula_bench *bench = *state;

    for (size_t i = 0; i < PMC_COUNT(cases); i++) {
        if (!plan(bench, json_pack("{ss}", "f", cases[i].text), false))
            fail_msg("%s: %s", cases[i].text, bench->error.detail);

        double value = value_of(bench, 0);
        if (isnan(cases[i].value) ? !isnan(value) : value != cases[i].value)
            fail_msg("%s gave %g", cases[i].text, value);
    }
    assert_true(plan(bench, json_pack("{ss}", "f", "#num_cpus_online"), false));
    assert_true(value_of(bench, 0) == sysconf(_SC_NPROCESSORS_ONLN));
}

static void assert_refused(struct formula_bench *bench, json_t *formulas, const char *clue)
{
    assert_false(plan(bench, formulas, true));
    if (bench->error.kind != PMC_INVALID || !strstr(bench->error.detail, clue) ||
        !*bench->error.hint)
        fail_msg("expected \"%s\", got \"%s\"", clue, bench->error.detail);
}

static void a_mistake_is_refused_with_its_column(void **state)
{
    static const char *const cases[][2] = {
        {"", "column 1: expected a number"},
        {"cs +", "column 5: expected a number, a name or a bracket, not the end"},
        {"cs cs", "column 4: expected an operator"},
        {"(cs", "column 4: expected an operator or )"},
        {"min(cs)", "column 7: expected a comma"},
        {"cs if cs", "column 9: expected else"},
        {"cs \xc3\x97 2", "column 4: expected an operator, not this character"},
        {"msr/tsc/", "column 9"},
        {"1 + cylces", "column 5: unknown event cylces"},
        {"nonesuch@x@ + cylces", "column 15: unknown event cylces"},
        {"2 * #num_core", "column 5: unknown constant"},
        {"1 + f", "column 5: f is defined in terms of itself"},
    };
    struct formula_bench *bench = *state;

    for (size_t i = 0; i < PMC_COUNT(cases); i++) {
        assert_refused(bench, json_pack("{ss}", "f", cases[i][0]), cases[i][1]);
        assert_string_equal(bench->error.field, "formulas.f");
    }
    assert_refused(bench, json_pack("{si}", "f", 1), "a formula is a text");
    assert_refused(bench, json_pack("{ss}", "f", "topdown-retiring"), "column 1");
    assert_non_null(strstr(bench->error.hint, "backslash"));
}

static void formulas_use_each_other_but_not_in_a_circle(void **state)
{
    struct formula_bench *bench = *state;

    assert_true(plan(bench,
                     json_pack("{ss ss ss}", "a", "b + b", "b", "page-faults / 2", "cs", "cs + 1"),
                     false));
    assert_true(value_of(bench, 0) == 600 && value_of(bench, 1) == 300 && value_of(bench, 2) == 1);
    assert_refused(bench, json_pack("{ss ss ss}", "a", "b", "b", "c", "c", "2 * a"),
                   "in c, column 5: a is defined in terms of itself");
}

/* f0 uses f1 twice, which uses f2 twice, and so on. */
static json_t *chain(int length)
{
    json_t *formulas = json_object();
    char name[16];

    for (int i = 0; i <= length; i++) {
        snprintf(name, sizeof name, "f%d", i);
        json_object_set_new(formulas, name,
                            i < length ? json_sprintf("f%d + f%d", i + 1, i + 1)
                                       : json_string("task-clock"));
    }
    return formulas;
}

static json_t *repeated(const char *before, const char *middle, const char *after, int times)
{
    static char text[3 * PMC_MAX_FORMULA_LENGTH];
    char *end = text;

    for (int i = 0; i <= 2 * times; i++)
        end = stpcpy(end, i < times ? before : i == times ? middle : after);
    return json_pack("{ss}", "f", text);
}

static void depth_length_and_number_have_limits(void **state)
{
    struct formula_bench *bench = *state;

    assert_true(plan(bench, chain(32), false));
    assert_true(value_of(bench, 0) == 4 * 0x1p32);
    assert_refused(bench, chain(33), "more than 32 metrics in a chain");
    assert_refused(bench, chain(64), "at most 64 formulas");
    assert_true(plan(bench, repeated("(", "cs", ")", 64), false));
    assert_refused(bench, repeated("(", "cs", ")", 65),
                   "column 66: brackets and conditions nest more than 64 deep");
    assert_true(plan(bench, repeated("1+", "cs", "", 2047), false));
    assert_true(value_of(bench, 0) == 2047);
    assert_refused(bench, repeated("1+", "cs", "", 2048), "at most 4096 characters");
}

/* f is the sum of two formulas, each of cs and as many ones or numbered events. */
static json_t *two_sums(const char *before, const char *after, int terms)
{
    json_t *formulas = json_pack("{ss}", "f", "a + b");
    char text[PMC_MAX_FORMULA_LENGTH + 1];

    for (int half = 0; half < 2; half++) {
        char *end = stpcpy(text, "cs");

        for (int i = 0; i < terms; i++)
            end += sprintf(end, "+%s%d%s", before, *before ? half * terms + i + 100 : 1, after);
        json_object_set_new(formulas, half ? "b" : "a", json_string(text));
    }
    return formulas;
}

static void the_limits_on_events_and_operations_cover_the_metrics_that_are_used(void **state)
{
    struct formula_bench *bench = *state;

    assert_true(plan(bench, two_sums("software@config=", "@", 127), false));
    assert_refused(bench, two_sums("software@config=", "@", 128), "f has more than 256 events");
    assert_true(plan(bench, two_sums("", "", 1000), false));
    assert_true(value_of(bench, 0) == 2000);
    assert_refused(bench, two_sums("", "", 1100), "f has more than 4096 operations");
}

static void what_the_host_lacks_is_a_refusal_or_in_a_tolerant_request_a_fault(void **state)
{
    struct formula_bench *bench = *state;
    json_t *formulas = json_pack("{ss ss}", "here", "task-clock", "absent", "cs + nonesuch@x@");

    assert_false(plan(bench, json_incref(formulas), false));
    assert_int_equal(bench->error.kind, PMC_NO_PMU);
    assert_string_equal(bench->error.field, "formulas.absent");
    assert_true(plan(bench, formulas, true));
    assert_true(!bench->plan->list[0].fault && bench->plan->list[1].fault);
    assert_true(value_of(bench, 0) == 4 && isnan(value_of(bench, 1)));
    assert_int_equal(bench->plan->event_count, 1);
}

static size_t set_of(const struct pmc_metrics *metrics, size_t place)
{
    size_t set = 0;

    for (; place >= json_array_size(json_array_get(metrics->sets, set)); set++)
        place -= json_array_size(json_array_get(metrics->sets, set));
    return set;
}

static void any_sums_are_packed_into_sets_that_fit_and_keep_each_sum_together(void **state)
{
    struct formula_bench *bench = *state;
    unsigned seed = 1;

    for (int round = 0; round < 60; round++) {
        json_t *formulas = json_object(), *set;
        double sums[12] = {0};
        size_t count = 1 + rand_r(&seed) % PMC_COUNT(sums), s;

        bench->counters = 1 + rand_r(&seed) % 6;
        for (size_t i = 0; i < count; i++) {
            char text[256] = "0", name[2] = {(char)('a' + i)};

            for (int terms = 1 + rand_r(&seed) % 7; terms > 0; terms--) {
                int code = 1 << rand_r(&seed) % 14;

                sprintf(strchr(text, '\0'), " + software@config=%d@", code);
                sums[i] += code;
            }
            json_object_set_new(formulas, name, json_string(text));
        }
        assert_true(plan(bench, formulas, false));
        json_array_foreach(bench->plan->sets, s, set)
            assert_in_range(json_array_size(set), 1, bench->counters);
        for (size_t i = 0; i < count; i++) {
            const struct pmc_metric *metric = &bench->plan->list[i];

            assert_true(value_of(bench, i) == sums[i]);
            for (size_t k = 0; metric->input_count <= bench->counters && k < metric->input_count;
                 k++)
                assert_int_equal(set_of(bench->plan, metric->inputs[k]),
                                 set_of(bench->plan, metric->inputs[0]));
        }
    }
}

static void metrics_share_their_events_however_they_spell_them(void **state)
{
    struct formula_bench *bench = *state;

    bench->counters = 3;
    assert_true(plan(bench,
                     json_pack("{ss ss ss}", "a", "cs", "b", "faults / context-switches", "c",
                               "page-faults + cs + task-clock"),
                     false));
    assert_int_equal(bench->plan->event_count, 3);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(formulas_have_perfs_operators_functions_and_precedence),
        TEST(a_mistake_is_refused_with_its_column),
        TEST(formulas_use_each_other_but_not_in_a_circle),
        TEST(depth_length_and_number_have_limits),
        TEST(the_limits_on_events_and_operations_cover_the_metrics_that_are_used),
        TEST(what_the_host_lacks_is_a_refusal_or_in_a_tolerant_request_a_fault),
        TEST(any_sums_are_packed_into_sets_that_fit_and_keep_each_sum_together),
        TEST(metrics_share_their_events_however_they_spell_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

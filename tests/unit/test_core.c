/* The core's parsers and text helpers. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmc/cgroup.h"
#include "pmc/cpus.h"
#include "pmc/duration.h"
#include "pmc/loop.h"
#include "pmc/suggest.h"
#include "pmc/text.h"

#include <cmocka.h>

struct example {
    const char *given, *expected; /* NULL where it must be refused */
};

#define examples_foreach(example, examples)                                                        \
    for (const struct example *(example) = (examples);                                             \
         (example) < (examples) + PMC_COUNT(examples); (example)++)

static void expect(const struct example *example, const char *got)
{
    if (!got != !example->expected || (got && strcmp(got, example->expected) != 0))
        fail_msg("\"%s\" gave \"%s\"", example->given, got ? got : "a refusal");
}

static void cpu_lists_have_one_spelling(PMC_UNUSED void **state)
{
    static const struct example examples[] = {
        {"0", "0"},         {"3,1,2,8", "1-3,8"}, {" 0 - 3, 8 ", "0-3,8"},
        {"63,64", "63-64"}, {"0-8191", "0-8191"}, {"5-200,255-256", "5-200,255-256"},
        {"", NULL},         {"1,", NULL},         {"3-1", NULL},
        {"-1", NULL},       {"0-", NULL},         {"1 2", NULL},
        {"8192", NULL},     {"0x1", NULL},        {"18446744073709551617", NULL},
    };
    struct pmc_error error;
    struct pmc_cpus cpus;

    examples_foreach(example, examples) {
        json_t *text = pmc_cpus_parse(example->given, &cpus, &error) ? pmc_cpus_json(&cpus) : NULL;

        expect(example, json_string_value(text));
        json_decref(text);
    }
}

static void any_set_of_cpus_survives_its_notation(PMC_UNUSED void **state)
{
    unsigned seed = 1;

    for (int round = 0; round < 200; round++) {
        struct pmc_cpus cpus = {0}, again;
        struct pmc_error error;
        json_t *text;

        for (int cpu = rand_r(&seed) % 64; cpu < PMC_MAX_CPUS;
             cpu += 1 + rand_r(&seed) % (round + 1))
            pmc_cpus_add(&cpus, cpu);
        text = pmc_cpus_json(&cpus);
        assert_true(pmc_cpus_parse(json_string_value(text), &again, &error));
        assert_memory_equal(&cpus, &again, sizeof cpus);
        json_decref(text);
    }
}

static void durations_are_prometheuss(PMC_UNUSED void **state)
{
    static const struct example examples[] = {
        {"250ms", "250ms"},
        {"90m", "1h30m"},
        {"1m1ms", "1m1ms"},
        {"0", "0s"},
        {"8d", "1w1d"},
        {"100y", "100y"},
        {"", NULL},
        {"5", NULL},
        {"1.5h", NULL},
        {"-1s", NULL},
        {"1s1m", NULL},
        {"1s1s", NULL},
        {"1M", NULL},
        {"1h 30m", NULL},
        {"101y", NULL},
        {"100y1ms", NULL},
        {"99999999999999999999ms", NULL},
    };
    struct pmc_error error;
    int64_t duration;

    examples_foreach(example, examples)
        expect(example, pmc_duration_parse(example->given, &duration, &error)
                            ? PMC_DURATION(duration)
                            : NULL);
    assert_true(pmc_duration_parse("1h30m", &duration, &error));
    assert_int_equal(duration, 5400000000000);
}

static void numbers_are_whole_or_refused(PMC_UNUSED void **state)
{
    static const struct example examples[] = {
        {"010", "10"},
        {"0XfF", "255"},
        {"18446744073709551615", "18446744073709551615"},
        {"18446744073709551616", NULL},
        {"-1", NULL},
        {" 1", NULL},
        {"0x", NULL},
        {"0x0x1", NULL},
    };
    uint64_t number;

    examples_foreach(example, examples)
        expect(example, pmc_parse_u64(example->given, &number) ? PMC_DECIMAL(number) : NULL);
}

static void cgroup_paths_stay_under_the_root(PMC_UNUSED void **state)
{
    static const struct example examples[] = {
        {"a//b/./", "/a/b"},
        {"/", "/"},
        {".", "/"},
        {"/sys/fs/cgroup", "/"},
        {"/a/...", "/a/..."},
        {"/sys/fs/cgroup/unified/a", "/a"},
        {"/sys/fs/cgroups", "/sys/fs/cgroups"},
        {"/sys/fs/cgroup/sys/fs/cgroup/a", "/a"},
        {"..", NULL},
        {"/a/../a", NULL},
    };
    struct pmc_error error;

    examples_foreach(example, examples) {
        char *path = pmc_cgroup_canonical(example->given, &error);

        expect(example, path);
        free(path);
    }
    assert_true(pmc_cgroup_within("/a/b", "/a") && pmc_cgroup_within("/a", "/"));
    assert_false(pmc_cgroup_within("/ab", "/a") || pmc_cgroup_within("/", "/a"));
}

static void stray_bytes_become_utf8_and_stay_distinct(PMC_UNUSED void **state)
{
    static const struct example examples[] = {
        {"caf\xc3\xa9", "caf\xc3\xa9"},
        {"caf\xe9", "caf\\xe9"},
        {"caf\\xe9", "caf\\x5cxe9"},
        {"\\x5c", "\\x5cx5c"},
        {"a\\x2db", "a\\x2db"},
        {"\xc0\x80", "\\xc0\\x80"},
        {"\xed\xa0\x80", "\\xed\\xa0\\x80"},
        {"\xf0\x9f", "\\xf0\\x9f"},
    };

    examples_foreach(example, examples) {
        char *clean = pmc_text_clean(example->given);

        expect(example, clean);
        free(clean);
    }
}

static void near_names_come_closest_first(PMC_UNUSED void **state)
{
    static const char *const names[] = {"ref-cycles", "branches", "bus-cycles", "cycles", "cycles"};
    static const struct example examples[] = {
        {"cylces", "did you mean cycles?"},
        {"CYCLE", "did you mean cycles, ref-cycles or bus-cycles?"},
        {"zebra", ""},
    };

    examples_foreach(example, examples) {
        struct pmc_suggestions suggestions = {.wanted = example->given};
        struct pmc_error error = {0};

        for (size_t i = 0; i < PMC_COUNT(names); i++)
            pmc_suggestions_offer(&suggestions, names[i]);
        pmc_suggestions_hint(&suggestions, &error);
        expect(example, error.hint);
    }
}

static char fired[8];

static void note(void *letter)
{
    fired[strlen(fired)] = *(char *)letter;
}

static void timers_fire_once_in_the_order_of_their_times(PMC_UNUSED void **state)
{
    struct pmc_timer a = {.fire = note, .data = "a"}, b = {.fire = note, .data = "b"},
                     c = {.fire = note, .data = "c"};
    struct pmc_error error;
    struct pmc_loop *loop = pmc_loop_new(&error);
    int64_t now = pmc_now();

    pmc_loop_schedule(loop, &a, now);
    pmc_loop_schedule(loop, &b, now + 1);
    pmc_loop_schedule(loop, &c, now + 2);
    pmc_loop_schedule(loop, &a, now + PMC_MILLISECOND);
    pmc_loop_schedule(loop, &b, 0);
    while (a.due)
        pmc_loop_turn(loop);
    assert_string_equal(fired, "ca");
    pmc_loop_free(loop);
}

static void check_decimal(uint64_t number)
{
    char expected[PMC_DECIMAL_SIZE];

    snprintf(expected, sizeof expected, "%llu", (unsigned long long)number);
    assert_string_equal(PMC_DECIMAL(number), expected);
}

static void numbers_are_written_as_printf_does(PMC_UNUSED void **state)
{
    uint64_t power = 1;

    for (uint64_t number = 0; number < 11000; number++)
        check_decimal(number);
    for (int zeros = 1; zeros < 20; zeros++) {
        power *= 10;
        check_decimal(power - 1);
        check_decimal(power);
    }
    check_decimal(UINT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpu_lists_have_one_spelling),
        cmocka_unit_test(any_set_of_cpus_survives_its_notation),
        cmocka_unit_test(durations_are_prometheuss),
        cmocka_unit_test(numbers_are_whole_or_refused),
        cmocka_unit_test(numbers_are_written_as_printf_does),
        cmocka_unit_test(cgroup_paths_stay_under_the_root),
        cmocka_unit_test(stray_bytes_become_utf8_and_stay_distinct),
        cmocka_unit_test(near_names_come_closest_first),
        cmocka_unit_test(timers_fire_once_in_the_order_of_their_times),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

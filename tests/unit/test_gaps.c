/* How long a gap lives, and who is woken when slow work ends. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "pmc/gaps.h"
#include "pmc/text.h"
#include "pmc/waiter.h"

#define NO_GAPS                                                                                    \
    {                                                                                              \
        .kind = "group", .name = "a", .quiet = true                                                \
    }

static const struct pmc_error lost = {.kind = PMC_LOST, .detail = "gone", .hint = "reset it"},
                              full = {.kind = PMC_LIMIT}, offline = {.kind = PMC_OFFLINE};

/* `expected` has "ITEM:REASON " for each gap. */
static void assert_gaps(const struct pmc_gaps *gaps, const char *expected)
{
    json_t *described = json_array(), *gap;
    char text[256] = "";
    size_t i;

    pmc_gaps_describe(gaps, described);
    json_array_foreach(described, i, gap)
        sprintf(strchr(text, '\0'), "%s:%s ", json_string_value(json_object_get(gap, "item")),
                json_string_value(json_object_get(gap, "reason")));
    assert_string_equal(text, expected);
    assert_int_equal(gaps->count, json_array_size(described));
    json_decref(described);
}

static void another_reason_replaces_a_gap_unless_that_is_lasting(PMC_UNUSED void **state)
{
    struct pmc_gaps gaps = NO_GAPS;

    pmc_gaps_set(&gaps, "x", &offline);
    pmc_gaps_set(&gaps, "x", &full);
    assert_gaps(&gaps, "x:limit ");
    pmc_gaps_set_lasting(&gaps, "x", &lost);
    pmc_gaps_set_lasting(&gaps, "x", &full);
    pmc_gaps_set(&gaps, "x", &offline);
    assert_gaps(&gaps, "x:limit x:lost x:offline ");
    pmc_gaps_clear(&gaps, "x");
    assert_gaps(&gaps, "");
}

static void a_reset_ends_the_lasting_gaps_whose_cause_has_passed(PMC_UNUSED void **state)
{
    struct pmc_gaps gaps = NO_GAPS;

    pmc_gaps_set(&gaps, "now", &offline);
    pmc_gaps_set_lasting(&gaps, "past", &lost);
    pmc_gaps_set_lasting(&gaps, "both", &lost);
    pmc_gaps_set(&gaps, "both", &lost);
    pmc_gaps_reset(&gaps);
    assert_gaps(&gaps, "now:offline both:lost ");
    pmc_gaps_clear_all(&gaps);
}

static void only_lasting_gaps_go_with_the_totals(PMC_UNUSED void **state)
{
    struct pmc_gaps gaps = NO_GAPS, later = NO_GAPS;
    json_t *saved, *again;

    pmc_gaps_set(&gaps, "x", &offline);
    pmc_gaps_set_lasting(&gaps, "x", &lost);
    saved = pmc_gaps_save(&gaps, true);
    pmc_gaps_restore(&later, saved, true);
    again = pmc_gaps_save(&later, true);
    assert_gaps(&later, "x:lost ");
    assert_true(json_equal(saved, again));
    json_decref(saved);
    json_decref(again);
    pmc_gaps_clear_all(&gaps);
    pmc_gaps_clear_all(&later);
}

static void a_round_ends_only_what_earlier_rounds_noted(PMC_UNUSED void **state)
{
    struct pmc_gaps gaps = NO_GAPS;

    pmc_gaps_set(&gaps, "set", &offline);
    pmc_gaps_note(&gaps, "once", &offline);
    pmc_gaps_note(&gaps, "twice", &offline);
    pmc_gaps_end_round(&gaps);
    pmc_gaps_note(&gaps, "twice", &full);
    pmc_gaps_note(&gaps, "twice", &lost);
    pmc_gaps_end_round(&gaps);
    assert_gaps(&gaps, "set:offline twice:limit ");

    for (int i = 0; i < 1000; i++)
        pmc_gaps_note(&gaps, PMC_DECIMAL(i), &offline);
    pmc_gaps_end_round(&gaps);
    assert_int_equal(gaps.count, 1 + 256 + 1);
    pmc_gaps_end_round(&gaps);
    assert_gaps(&gaps, "set:offline ");
    pmc_gaps_clear_all(&gaps);
}

struct sleeper {
    struct pmc_waiter waiter;
    struct pmc_waiters *rejoins;
    int *wakes, place;
};

static void wake(void *data)
{
    struct sleeper *sleeper = data;

    sleeper->place = ++*sleeper->wakes;
    if (sleeper->rejoins)
        pmc_waiters_add(sleeper->rejoins, &sleeper->waiter);
}

static void waiters_wake_once_and_oldest_first(PMC_UNUSED void **state)
{
    struct pmc_waiters waiters = {0};
    struct sleeper sleepers[3];
    int wakes = 0;

    for (int i = 0; i < 3; i++) {
        sleepers[i] = (struct sleeper){{.wake = wake, .data = &sleepers[i]}, .wakes = &wakes};
        pmc_waiters_add(&waiters, &sleepers[i].waiter);
    }
    sleepers[0].rejoins = &waiters;
    pmc_waiter_cancel(&sleepers[1].waiter);
    pmc_waiters_wake(&waiters);
    assert_int_equal(sleepers[0].place, 1);
    assert_int_equal(sleepers[1].place, 0);
    assert_int_equal(sleepers[2].place, 2);
    assert_ptr_equal(LIST_FIRST(&waiters), &sleepers[0].waiter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_reason_replaces_a_gap_unless_that_is_lasting),
        cmocka_unit_test(a_reset_ends_the_lasting_gaps_whose_cause_has_passed),
        cmocka_unit_test(only_lasting_gaps_go_with_the_totals),
        cmocka_unit_test(a_round_ends_only_what_earlier_rounds_noted),
        cmocka_unit_test(waiters_wake_once_and_oldest_first),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

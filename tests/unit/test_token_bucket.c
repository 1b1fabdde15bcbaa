#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "pmc/duration.h"
#include "pmc/token_bucket.h"

#define START (1000 * PMC_SECOND)

static const struct pmc_token_rate two_a_second = {.per_second = 2, .burst = 5};

/* Asks every millisecond, and counts the tokens that it gets. */
static int taken_between(struct pmc_token_bucket *bucket, int64_t from, int64_t until)
{
    int taken = 0;

    for (int64_t now = from; now < until; now += PMC_MILLISECOND)
        taken += pmc_tokens_take_one(bucket, two_a_second, now);
    return taken;
}

static void a_greedy_taker_gets_the_burst_and_then_the_rate(PMC_UNUSED void **state)
{
    struct pmc_token_bucket bucket = {0};

    assert_int_equal(taken_between(&bucket, START, START + PMC_SECOND / 4), 5);
    assert_int_equal(taken_between(&bucket, START + PMC_SECOND / 4, START + 41 * PMC_SECOND / 4),
                     20);
}

static void a_long_rest_saves_up_only_the_burst(PMC_UNUSED void **state)
{
    struct pmc_token_bucket bucket = {0};

    pmc_tokens_take(&bucket, two_a_second, START, 5);
    assert_int_equal(taken_between(&bucket, 2 * START, 2 * START + PMC_SECOND / 4), 5);
}

static void a_debt_is_paid_off_before_the_next_token(PMC_UNUSED void **state)
{
    struct pmc_token_bucket bucket = {0};

    assert_int_equal(pmc_tokens_wait(&bucket, two_a_second, START), 0);
    pmc_tokens_take(&bucket, two_a_second, START, 12);
    assert_true(pmc_tokens_left(&bucket, two_a_second, START) == -7);
    assert_int_equal(pmc_tokens_wait(&bucket, two_a_second, START), 4 * PMC_SECOND);
    assert_false(pmc_tokens_take_one(&bucket, two_a_second, START + 4 * PMC_SECOND - 1));
    assert_true(pmc_tokens_take_one(&bucket, two_a_second, START + 4 * PMC_SECOND));
}

static void a_raised_rate_holds_at_once(PMC_UNUSED void **state)
{
    const struct pmc_token_rate slow = {0.001, 1}, fast = {10, 1};
    struct pmc_token_bucket bucket = {0};

    assert_true(pmc_tokens_take_one(&bucket, slow, START));
    assert_false(pmc_tokens_take_one(&bucket, slow, START + PMC_SECOND));
    assert_true(pmc_tokens_take_one(&bucket, fast, START + PMC_SECOND));
}

static void a_lowered_burst_makes_no_debt(PMC_UNUSED void **state)
{
    const struct pmc_token_rate large = {1000, 1000}, small = {1, 1};
    struct pmc_token_bucket bucket = {0};

    pmc_tokens_take(&bucket, large, START, 1000);
    assert_int_equal(pmc_tokens_wait(&bucket, small, START), PMC_SECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_greedy_taker_gets_the_burst_and_then_the_rate),
        cmocka_unit_test(a_long_rest_saves_up_only_the_burst),
        cmocka_unit_test(a_debt_is_paid_off_before_the_next_token),
        cmocka_unit_test(a_raised_rate_holds_at_once),
        cmocka_unit_test(a_lowered_burst_makes_no_debt),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

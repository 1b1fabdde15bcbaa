/* How far groups that discover their targets may grow. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "exporter/registry/budget.h"

enum { GROUPS = 10 };

static const struct pmc_limits limits = {.series = 100000, .objects = 4096};

static void arm(struct pmc_budget *budget, struct pmc_charge *group)
{
    pmc_budget_charge(budget, group,
                      &(struct pmc_charge){.amount.objects = 1, .discovered.objects = 1});
}

static size_t flood(struct pmc_budget *budget, struct pmc_charge *group, enum pmc_resource resource)
{
    struct pmc_error error;

    for (;;) {
        struct pmc_charge wanted = *group;

        wanted.amount.of[resource]++;
        wanted.discovered.of[resource]++;
        if (!pmc_budget_check_discovered(budget, group, &wanted, NULL, &error))
            return group->discovered.of[resource];
        pmc_budget_charge(budget, group, &wanted);
    }
}

static void each_group_has_a_part_and_the_last_eighth_stays_free(PMC_UNUSED void **state)
{
    for (enum pmc_resource resource = PMC_USE_SERIES; resource <= PMC_USE_DESCRIPTORS; resource++) {
        struct pmc_budget budget = {.limits = &limits, .descriptors = 100000};
        struct pmc_charge groups[GROUPS] = {0};

        for (int i = 0; i < GROUPS; i++)
            arm(&budget, &groups[i]);
        assert_int_equal(flood(&budget, &groups[0], resource), 75000);
        for (int i = 1; i < GROUPS; i++)
            assert_int_equal(flood(&budget, &groups[i], resource), 1250);
        assert_true(budget.everyone.of[resource] <= 87500);
    }
}

static void the_nics_come_before_what_is_discovered(PMC_UNUSED void **state)
{
    struct pmc_budget budget = {.limits = &limits};
    struct pmc_charge context = {0}, group = {0};

    pmc_budget_charge(&budget, &context, &(struct pmc_charge){.amount.series = 20000});
    pmc_budget_note_nics(&budget, 60000, true);
    pmc_budget_note_nics(&budget, 0, false);
    arm(&budget, &group);
    assert_int_equal(flood(&budget, &group, PMC_USE_SERIES), 15000);
    assert_int_equal(pmc_budget_room_for_nics(&budget), 80000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_group_has_a_part_and_the_last_eighth_stays_free),
        cmocka_unit_test(the_nics_come_before_what_is_discovered),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

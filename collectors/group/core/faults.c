#include "faults.h"

#include <stdio.h>

#include "target.h"

/*
 * It is no news that a set has had no turn just after the start, or in one of many cgroups that has
 * hardly run. A host always has some of those.
 */
static bool is_first_round(const struct pmc_feed *feed, bool one_of_many,
                           const struct pmc_coverage *coverage)
{
    const struct pmc_run_state *run = &feed->group->run;
    int64_t round = pmc_set_round(&feed->set);

    if (run->running && pmc_now() < run->started + round)
        return true;
    return one_of_many && coverage->enabled < (uint64_t)round;
}

/* Handles that could not be opened are the business of the gap for CPUs. */
static enum pmc_error_kind fault_of(const struct pmc_feed *feed, const struct pmc_table *table,
                                    bool one_of_many)
{
    pmc_scopes_foreach(scope, table) {
        struct pmc_coverage coverage = {0};

        for (const struct pmc_totals *row = scope->rows; row; row = row->next_in_scope) {
            if (row->fault == PMC_STARVED || row->fault == PMC_READ_ERROR)
                return row->fault;
            pmc_coverage_add(&coverage, row, PMC_SERIES);
        }
        if (pmc_coverage_fault(&coverage) == PMC_STARVED &&
            !is_first_round(feed, one_of_many, &coverage))
            return PMC_STARVED;
    }
    return PMC_NO_ERROR;
}

/* The first fault, and the cgroup that has it. */
static enum pmc_error_kind find_fault(const struct pmc_feed *feed, const char **cgroup)
{
    enum pmc_error_kind fault = PMC_NO_ERROR;

    *cgroup = NULL;
    if (feed->cpu_table && (fault = fault_of(feed, feed->cpu_table, false)))
        return fault;
    pmc_targets_foreach(target, feed->group) {
        if (target->listing && target->listing->gone)
            continue;
        *cgroup = target->cgroup;
        if ((fault = fault_of(feed, pmc_table_of(feed, target), target->listing != NULL)))
            break;
    }
    return fault;
}

static void set_own_gap(const struct pmc_feed *feed, enum pmc_error_kind fault, unsigned problems,
                        const char *cgroup)
{
    const char *first = pmc_event_at(feed, 0)->name;
    struct pmc_gaps *gaps = &feed->group->object->gaps;
    char item[PMC_ITEM_SIZE];
    struct pmc_error cause;

    if (feed->group->plan.names_sets)
        snprintf(item, sizeof item, "set%zu/%s", feed->list, feed->pmu->name);
    else
        snprintf(item, sizeof item, "%s", feed->pmu->name);

    if (!fault) {
        pmc_gaps_clear(gaps, item);
        return;
    }
    if (fault == PMC_STARVED) {
        pmc_error_set(&cause, fault, "", "the set with %s gets no turn on the PMU", first);
        pmc_counter_blame(&(struct pmc_counter){&feed->set, .cgroup = cgroup}, &cause);
    } else if (problems & PMC_COUNT_STUCK) {
        pmc_error_set(&cause, fault, "run pmcctl verify; a hypervisor or firmware may hold it",
                      "a counter of the set with %s stands still while its CPU works", first);
    } else {
        pmc_error_set(&cause, fault, "arm the group again if this lasts",
                      "the kernel gives no counts for the set with %s", first);
    }
    pmc_gaps_set(gaps, item, &cause);
}

static void report_losses(const struct pmc_feed *feed, unsigned problems)
{
    struct pmc_gaps *gaps = &feed->group->object->gaps;
    struct pmc_error cause;

    if (problems & PMC_RECORDS_LOST) {
        pmc_error_set(&cause, PMC_LOST,
                      "give the daemon more CPU time, or count fewer events; a reset clears this",
                      "records came faster than they were read, so the counts are too low");
        pmc_gaps_set_lasting(gaps, "records", &cause);
    }
    if (problems & PMC_COUNT_STUCK) {
        pmc_error_set(&cause, PMC_LOST, "run pmcctl verify; a reset clears this",
                      "a counter of the set with %s stood still, so its counts are too low",
                      pmc_event_at(feed, 0)->name);
        pmc_gaps_set_lasting(gaps, "register", &cause);
    }
}

void pmc_feed_report(const struct pmc_feed *feed, unsigned problems, enum pmc_error_kind *shown)
{
    const char *cgroup;
    enum pmc_error_kind fault = find_fault(feed, &cgroup);

    if (fault != *shown)
        set_own_gap(feed, fault, problems, cgroup);
    *shown = fault;
    report_losses(feed, problems);
}

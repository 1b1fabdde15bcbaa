/* From the kernel's counters to a group's totals and gaps. */
#include <stdio.h>

#include "private.h"

enum { OTHER_SETS = 4 };

static void report_bundle(const struct pmc_group *group, struct pmc_group_set *bundle,
                          enum pmc_error_kind fault)
{
    char item[PMC_ITEM_SIZE];
    struct pmc_error cause;

    if (group->names_sets)
        snprintf(item, sizeof item, "set%zu/%s", bundle->set, bundle->pmu->name);
    else
        snprintf(item, sizeof item, "%s", bundle->pmu->name);

    if (fault == PMC_STARVED)
        pmc_error_set(&cause, fault,
                      "use smaller sets, or free a counter: stop other profilers, or set the "
                      "sysctl kernel.nmi_watchdog to 0",
                      "the set with %s gets no turn on the PMU", bundle->members[0]->name);
    else
        pmc_error_set(&cause, fault, "arm the group again if this lasts",
                      "the kernel gives no counts for the set with %s", bundle->members[0]->name);

    if (fault == PMC_NO_ERROR)
        pmc_gaps_clear(&group->object->gaps, item);
    else
        pmc_gaps_set(&group->object->gaps, item, &cause);
    bundle->gap = fault;
}

/* How long a set may have to wait for its turn, behind its own group's sets and a few others. */
static int64_t round_of(const struct pmc_group *group)
{
    return (int64_t)(json_array_size(group->sets) + OTHER_SETS) * PMC_LONGEST_TURN;
}

/* Just after the start, it is no news that a set has had no turn. */
static bool is_first_round(const struct pmc_group *group)
{
    return group->running && pmc_now() < group->started + round_of(group);
}

/* Counters that could not be opened are the business of the gap for CPUs. */
static enum pmc_error_kind fault_of(const struct pmc_group *group,
                                    const struct pmc_group_set *bundle)
{
    for (const struct pmc_scope *scope = bundle->scopes; scope; scope = scope->next) {
        struct pmc_verdict verdict = {0};

        for (const struct pmc_totals *row = scope->rows; row; row = row->next_in_scope) {
            if (row->fault == PMC_STARVED || row->fault == PMC_READ_ERROR)
                return row->fault;
            pmc_verdict_weigh(&verdict, row, false);
        }
        if (pmc_verdict_fault(&verdict) == PMC_STARVED && !is_first_round(group))
            return PMC_STARVED;
    }
    return PMC_NO_ERROR;
}

static void report_loss(const struct pmc_group *group)
{
    struct pmc_error cause;

    pmc_error_set(&cause, PMC_LOST,
                  "give the daemon more CPU time, or count fewer events; a reset clears this",
                  "records came faster than they were read, so the counts are too low");
    pmc_gaps_set(&group->object->gaps, "records", &cause);
}

static bool read_all(struct pmc_group *group, bool keep)
{
    uint64_t round = round_of(group);
    struct pmc_delta delta;
    bool good = true;

    pmc_sets_foreach(bundle, group) {
        pmc_totals_foreach(row, bundle) {
            enum pmc_outcome outcome = pmc_totals_read(row, &bundle->attrs, &delta);

            good &= outcome != PMC_READ_FAILED;
            group->stale |= outcome == PMC_READ_LAST;
            if (keep)
                pmc_totals_credit(row, bundle->attrs.count, &delta, round);
            if (delta.unseen || delta.lost)
                report_loss(group);
        }
        enum pmc_error_kind fault = fault_of(group, bundle);
        if (fault != bundle->gap)
            report_bundle(group, bundle, fault);
    }
    return good;
}

bool pmc_group_discard(struct pmc_group *group)
{
    return read_all(group, false);
}

bool pmc_group_update(struct pmc_group *group)
{
    enum pmc_phase phase = group->object->phase;
    bool good = true;

    if (phase == PMC_PHASE_LIVE && !group->settled) {
        good = read_all(group, true);
        group->settled = good && !group->running;
    }
    /* A thread's counters belong to no CPU, and survive them all. */
    if (phase != PMC_PHASE_FINISHED && !group->spec->pid &&
        (group->stale || group->generation != group->module->host->generation)) {
        struct pmc_error shown_as_gap;
        pmc_group_follow_cpus(group, &shown_as_gap);
    }
    return good;
}

void pmc_group_switch(struct pmc_group *group, bool running)
{
    /* Starting again must not hide a starvation that is already known. */
    if (running && !group->started)
        group->started = pmc_now();
    pmc_sets_foreach(bundle, group)
        pmc_totals_foreach(row, bundle)
            for (struct pmc_perf_group *counter = row->counters; counter; counter = counter->next)
                pmc_perf_group_run(counter, running);
}

void pmc_group_detach(struct pmc_group *group, pid_t thread)
{
    pmc_sets_foreach(bundle, group)
        pmc_totals_foreach(row, bundle)
            pmc_totals_detach(row, thread);
}

void pmc_group_wind_up(struct pmc_group *group)
{
    if (group->object->phase == PMC_PHASE_LIVE && !group->settled)
        read_all(group, true);
    pmc_group_detach(group, 0);
}

void pmc_group_finish(struct pmc_group *group)
{
    group->running = false;
    pmc_group_wind_up(group);
    pmc_tracepoint_refs_drop(&group->refs, &group->module->releaser);
    group->target->release(group);
    pmc_object_finish(group->object);
}

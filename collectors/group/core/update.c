#include "update.h"

#include <stdio.h>

#include "hotplug.h"
#include "sampling.h"
#include "target.h"
#include "times.h"

static void report_set(const struct pmc_group *group, struct pmc_group_set *set,
                       const struct pmc_counter *counter, enum pmc_error_kind fault)
{
    const char *first = pmc_event_at(&set->set, 0)->name;
    char item[PMC_ITEM_SIZE];
    struct pmc_error cause;

    if (group->names_sets)
        snprintf(item, sizeof item, "set%zu/%s", set->list, set->set.pmu->name);
    else
        snprintf(item, sizeof item, "%s", set->set.pmu->name);

    if (fault == PMC_STARVED) {
        pmc_error_set(&cause, fault, "", "the set with %s gets no turn on the PMU", first);
        pmc_counter_blame(counter, &cause);
    } else {
        pmc_error_set(&cause, fault, "arm the group again if this lasts",
                      "the kernel gives no counts for the set with %s", first);
    }

    if (fault)
        pmc_gaps_set(&group->object->gaps, item, &cause);
    else
        pmc_gaps_clear(&group->object->gaps, item);
    set->gap = fault;
}

/*
 * It is no news that a set has had no turn just after the start, or in one of many cgroups that has
 * hardly run. A host always has some of those.
 */
static bool is_first_round(const struct pmc_group *group, const struct pmc_counter *counter,
                           const struct pmc_coverage *coverage)
{
    int64_t round = pmc_counter_round(counter);

    return (group->running && pmc_now() < group->started + round) ||
           (counter->cgroup && !pmc_only_target(group) && coverage->enabled < (uint64_t)round);
}

/* Handles that could not be opened are the business of the gap for CPUs. */
static enum pmc_error_kind fault_of(const struct pmc_group *group,
                                    const struct pmc_counter *counter)
{
    for (const struct pmc_scope *scope = counter->scopes; scope; scope = scope->next) {
        struct pmc_coverage coverage = {0};

        for (const struct pmc_totals *row = scope->rows; row; row = row->next_in_scope) {
            if (row->fault == PMC_STARVED || row->fault == PMC_READ_ERROR)
                return row->fault;
            pmc_coverage_add(&coverage, row, false);
        }
        if (pmc_coverage_fault(&coverage) == PMC_STARVED &&
            !is_first_round(group, counter, &coverage))
            return PMC_STARVED;
    }
    return PMC_NO_ERROR;
}

static void review_set(const struct pmc_group *group, size_t index)
{
    const struct pmc_counter *counter = NULL;
    enum pmc_error_kind fault = PMC_NO_ERROR;

    pmc_targets_foreach(target, group)
        if (!target->gone && (fault = fault_of(group, counter = &target->counters[index])))
            break;
    if (fault != group->sets[index].gap)
        report_set(group, &group->sets[index], counter, fault);
}

static void report_loss(const struct pmc_group *group)
{
    struct pmc_error cause;

    pmc_error_set(&cause, PMC_LOST,
                  "give the daemon more CPU time, or count fewer events; a reset clears this",
                  "records came faster than they were read, so the counts are too low");
    pmc_gaps_set(&group->object->gaps, "records", &cause);
}

static bool read_target(struct pmc_group *group, struct pmc_target *target, bool keep)
{
    unsigned news = 0;

    pmc_counters_foreach(counter, target, group)
        pmc_rows_foreach(row, counter)
            if (row->handles)
                news |= pmc_counter_read(counter, row, keep);
    group->stale |= (news & PMC_READ_CLOSED) != 0;
    if (news & PMC_READ_LOST)
        report_loss(group);
    return !(news & PMC_READ_FAILED);
}

static bool read_all(struct pmc_group *group, bool keep)
{
    bool good = true;

    pmc_targets_foreach(target, group)
        if (!target->through_bpf)
            good &= read_target(group, target, keep);
    if (group->metrics || group->has_tools)
        pmc_targets_foreach(target, group)
            pmc_target_tick(group, target);
    if (group->type->gather)
        good &= group->type->gather(group);
    for (size_t i = 0; i < group->set_count; i++)
        review_set(group, i);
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
    if (phase != PMC_PHASE_FINISHED && !group->type->by_thread &&
        (group->stale || group->generation != group->module->host->generation)) {
        struct pmc_error shown_as_gap;
        pmc_group_follow_cpus(group, &shown_as_gap);
    }
    pmc_group_sampling_review(group);
    return good;
}

void pmc_group_switch(struct pmc_group *group)
{
    /* A thread's handles wait for exec to start them, but their turn must have come by then. */
    bool waits = group->object->phase == PMC_PHASE_PENDING && group->type->by_thread;

    /* Starting again must not hide a starvation that is already known. */
    if (group->running && !group->started && group->object->phase == PMC_PHASE_LIVE)
        group->started = pmc_now();
    pmc_targets_foreach(target, group) {
        pmc_target_tick(group, target);
        if (!target->through_bpf && !target->gone)
            pmc_counters_foreach(counter, target, group)
                (waits ? pmc_counter_claim : pmc_counter_run)(counter, group->running);
    }
    pmc_group_sampling_switch(group);
}

void pmc_group_close(struct pmc_group *group, struct pmc_target *target)
{
    if (group->object->phase == PMC_PHASE_LIVE && !group->settled)
        read_target(group, target, true);
    pmc_target_detach(group, target, 0);
    target->attached = false;
}

void pmc_group_finish(struct pmc_group *group)
{
    struct pmc_needs *needs = &group->object->needs;

    group->running = false;
    pmc_group_close(group, TAILQ_FIRST(&group->targets));
    pmc_group_switch(group);
    for (size_t i = 0; i < group->set_count; i++)
        review_set(group, i);
    pmc_tracepoints_release(&group->tracepoints, group->module->counters);
    group->type->release(group);
    needs->descriptors = needs->events = needs->inherited = 0;
    pmc_object_finish(group->object);
}

#include "hotplug.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "collectors/group/cgroup/hierarchy.h"
#include "target.h"

/* The CPUs on which something is not counted, and why if not because they are offline. */
struct uncounted {
    struct pmc_cpus cpus;
    struct pmc_error *error;
    bool failed;
};

static bool add_rows(const struct pmc_group *group, struct pmc_counter *counter,
                     const struct pmc_cpus *cpus)
{
    const struct pmc_totals *row = counter->rows;

    if (pmc_set_of(counter)->anywhere)
        return pmc_counter_row(counter, -1, 0);
    pmc_cpus_foreach(cpu, cpus) {
        while (row && row->cpu < cpu)
            row = row->next;
        if ((!row || row->cpu != cpu) &&
            !pmc_counter_row(counter, cpu, pmc_group_scope(group, cpu)))
            return false;
    }
    return true;
}

/* After one failure no more are tried, since the usual cause is a lack of descriptors. */
static void attach(struct pmc_group *group, struct pmc_counter *counter, struct pmc_totals *row,
                   struct pmc_perf_target where, struct uncounted *uncounted)
{
    size_t culprit;

    if (!uncounted->failed) {
        if (pmc_counter_attach(counter, row, where, &culprit))
            return;
        /* The news of its removal is on its way. */
        if (where.kind == PMC_ON_CGROUP && pmc_hierarchy_removed(where.id)) {
            row->fault = PMC_OFFLINE;
            return;
        }
        uncounted->failed = errno != ENODEV; /* or else the CPU is on its way down, or up */
        pmc_group_refusal(group, counter, culprit, uncounted->error);
    }
    if (uncounted->failed)
        row->fault = uncounted->error->kind;
    pmc_cpus_add(&uncounted->cpus, row->cpu);
    group->stale = true;
}

static void follow(struct pmc_group *group, const struct pmc_target *target,
                   struct pmc_counter *counter, const struct pmc_cpus *cpus,
                   struct uncounted *uncounted)
{
    if (!add_rows(group, counter, cpus)) {
        pmc_fail_memory(uncounted->error);
        pmc_cpus_unite(&uncounted->cpus, cpus);
        uncounted->failed = group->stale = true;
    }

    pmc_rows_foreach(row, counter) {
        if (row->cpu < 0)
            continue;
        if (pmc_cpus_has(cpus, row->cpu)) {
            if (target->attached && !row->handles)
                attach(group, counter, row, target->where, uncounted);
            continue;
        }
        /* A package's counter moves to another CPU, where it now has a successor. */
        pmc_counter_detach(counter, row, 0);
        row->fault = PMC_NO_ERROR;
        if (!counter->set->pmu->per_package)
            pmc_cpus_add(&uncounted->cpus, row->cpu);
    }
}

/* One gap stands for them all, such as "cpu4-7": half a machine's threads can go at once. */
static void report(struct pmc_group *group, const struct uncounted *uncounted)
{
    char item[PMC_ITEM_SIZE] = "";

    if (pmc_cpus_count(&uncounted->cpus)) {
        json_t *list = pmc_cpus_json(&uncounted->cpus);
        const char *text = list ? json_string_value(list) : "s";

        snprintf(item, sizeof item, "cpu%s", text);
        if (!uncounted->failed)
            pmc_error_set(uncounted->error, PMC_OFFLINE,
                          "counting goes on when the CPU is online again", "CPU %s is offline",
                          text);
        pmc_gaps_set(&group->object->gaps, item, uncounted->error);
        json_decref(list);
    }
    if (strcmp(item, group->missing) != 0)
        pmc_gaps_clear(&group->object->gaps, group->missing);
    memcpy(group->missing, item, sizeof item);
}

bool pmc_group_follow_cpus(struct pmc_group *group, struct pmc_error *error)
{
    const struct pmc_host *host = group->module->host;
    struct uncounted uncounted = {.cpus = group->spec->cpus, .error = error};

    group->generation = host->generation;
    group->stale = false;
    pmc_cpus_subtract(&uncounted.cpus, &host->online);
    for (size_t i = 0; i < group->set_count; i++) {
        struct pmc_cpus cpus;

        pmc_group_set_cpus(group, &group->sets[i], &cpus);
        pmc_targets_foreach(target, group)
            if (!target->through_bpf && !target->gone)
                follow(group, target, &target->counters[i], &cpus, &uncounted);
    }
    report(group, &uncounted);
    return !uncounted.failed;
}

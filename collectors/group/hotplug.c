/* Follows the CPUs as they go offline and come back. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "private.h"

/* The CPUs on which something is not counted, and why if not because they are offline. */
struct shortfall {
    struct pmc_cpus cpus;
    struct pmc_error *error;
    bool failed;
};

/* After one failure no more are tried, since the usual cause is a lack of descriptors. */
static void occupy(struct pmc_group *group, struct pmc_group_set *bundle, struct pmc_totals *row,
                   struct shortfall *shortfall)
{
    size_t culprit;

    if (!shortfall->failed) {
        if (pmc_totals_attach(row, &bundle->attrs, group->place, &culprit)) {
            if (group->running)
                pmc_perf_group_run(row->counters, true);
            return;
        }
        shortfall->failed = errno != ENODEV; /* or else the CPU is on its way down, or up */
        pmc_group_refusal(group, bundle, culprit, shortfall->error);
    }
    if (shortfall->failed)
        row->fault = shortfall->error->kind;
    pmc_cpus_add(&shortfall->cpus, row->cpu);
    group->stale = true;
}

static void spread_bundle(struct pmc_group *group, struct pmc_group_set *bundle,
                          struct shortfall *shortfall)
{
    bool live = group->object->phase == PMC_PHASE_LIVE && !group->spec->pid;
    struct pmc_cpus cpus;

    pmc_group_set_cpus(group, bundle, &cpus);
    if (!pmc_group_set_cover(group, bundle, &cpus)) {
        pmc_fail_memory(shortfall->error);
        pmc_cpus_unite(&shortfall->cpus, &cpus);
        shortfall->failed = group->stale = true;
    }

    pmc_totals_foreach(row, bundle) {
        if (row->cpu < 0)
            continue;
        if (pmc_cpus_has(&cpus, row->cpu)) {
            if (live && !row->counters)
                occupy(group, bundle, row, shortfall);
            continue;
        }
        /* A package's counter moves to another CPU, where it now has a successor. */
        pmc_totals_detach(row, 0);
        row->fault = PMC_NO_ERROR;
        if (!bundle->pmu->per_package)
            pmc_cpus_add(&shortfall->cpus, row->cpu);
    }
}

/* One gap stands for them all, such as "cpu4-7": half a machine's threads can go at once. */
static void report(struct pmc_group *group, const struct shortfall *shortfall)
{
    char item[PMC_ITEM_SIZE] = "";

    if (pmc_cpus_count(&shortfall->cpus)) {
        json_t *list = pmc_cpus_json(&shortfall->cpus);
        const char *text = list ? json_string_value(list) : "s";

        snprintf(item, sizeof item, "cpu%s", text);
        if (!shortfall->failed)
            pmc_error_set(shortfall->error, PMC_OFFLINE,
                          "counting goes on when the CPU is online again", "CPU %s is offline",
                          text);
        pmc_gaps_set(&group->object->gaps, item, shortfall->error);
        json_decref(list);
    }
    if (strcmp(item, group->missing) != 0)
        pmc_gaps_clear(&group->object->gaps, group->missing);
    memcpy(group->missing, item, sizeof item);
}

bool pmc_group_follow_cpus(struct pmc_group *group, struct pmc_error *error)
{
    const struct pmc_host *host = group->module->host;
    struct shortfall shortfall = {.cpus = group->spec->cpus, .error = error};

    group->generation = host->generation;
    group->stale = false;
    pmc_cpus_subtract(&shortfall.cpus, &host->online);
    pmc_sets_foreach(bundle, group)
        spread_bundle(group, bundle, &shortfall);
    report(group, &shortfall);
    return !shortfall.failed;
}

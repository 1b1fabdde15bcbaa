/* From the options of `stat` to the groups that it arms: a group has one target and one preset. */
#pragma once

#include "options.h"

enum { PMC_STAT_MAX_GROUPS = 1024 };

struct pmc_stat_plan {
    /*
     * In the order of their rows. Each has a "spec", and may have:
     *   "cgroup"   the name to print, which is "" for an event that -G gave no cgroup
     *   "place"    the one place that it counts, since a group's metrics cover all of its CPUs
     *   "follows"  true if it has the target of the one before, with other events
     *   "adds"     true if it has the events of the one before, for another process
     */
    json_t *parts;
    json_t *places; /* from pmc_stat_places, or NULL for the whole */
    bool counts_child;
};

/* Checks the target and finds the places. Free the plan whether or not this succeeds. */
bool pmc_stat_plan_init(struct pmc_stat_plan *plan, const struct pmc_invocation *invocation,
                        struct pmc_error *error);
/* Makes the parts. `events` are those to count if the user named none, and are taken. */
bool pmc_stat_plan_make(struct pmc_stat_plan *plan, const struct pmc_invocation *invocation,
                        json_t *events, struct pmc_error *error);
void pmc_stat_plan_free(struct pmc_stat_plan *plan);

/* Whether the user named any events, presets or metrics. */
bool pmc_stat_names_events(const struct pmc_invocation *invocation);

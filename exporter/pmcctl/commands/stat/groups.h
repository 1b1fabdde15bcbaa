/* All the groups of a plan, read as one. When a call fails, the fleet's says why. */
#pragma once

#include "group.h"
#include "plan.h"

/* Start with a zeroed one, and free it in any case. */
struct pmc_stat_groups {
    struct pmc_fleet *fleet;
    struct pmc_stat_plan plan;
    bool rows_by_event; /* in place of by place */
    struct pmc_stat_group *each;
    size_t count, armed;
    json_t *no_pmu; /* an entry for `unavailable`, if the default events lack those of the PMU */
};

/* Completes the plan with the job and the default events. The fleet has the answer to GET host. */
bool pmc_stat_groups_prepare(struct pmc_stat_groups *groups,
                             const struct pmc_invocation *invocation, struct pmc_error *error);
/* `child` is the process to count from its exec, or 0. Remove them whether or not this succeeds. */
bool pmc_stat_groups_arm(struct pmc_stat_groups *groups, pid_t child, bool stopped);
/* `action` is "start" or PMC_STAT_RESET. */
bool pmc_stat_groups_act(struct pmc_stat_groups *groups, const char *action);
bool pmc_stat_groups_may_have_metrics(const struct pmc_stat_groups *groups);
/* Call it at least once a minute. */
void pmc_stat_groups_renew(struct pmc_stat_groups *groups);
/* A new reading, or NULL. Its events and metrics may each have a "cgroup" and a "place". */
json_t *pmc_stat_groups_read(struct pmc_stat_groups *groups, bool resets);
void pmc_stat_groups_remove(struct pmc_stat_groups *groups);
void pmc_stat_groups_free(struct pmc_stat_groups *groups);

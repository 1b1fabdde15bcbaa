/* Counter groups: lists of events counted together through perf_event_open. */
#pragma once

#include "pmc/counter.h"

/* What all groups share: the `module` of each. */
struct pmc_groups;

extern const struct pmc_kind pmc_group_kind;

/* Borrows all three. Free it after its groups. */
struct pmc_groups *pmc_groups_new(struct pmc_host *host, struct pmc_catalogue *catalogue,
                                  struct pmc_counters *counters, struct pmc_error *error);
void pmc_groups_free(struct pmc_groups *groups);

/* Reads all their counters, CPU by CPU. A scrape does this, and then has each group `collect`. */
void pmc_groups_fetch(struct pmc_groups *groups);

/* A new list of the paths of an open group's cgroups that have gone; NULL for none. */
json_t *pmc_group_gone_cgroups(const struct pmc_object *object);

/* As pmc_kind's `prepare`, for the next call. */
struct pmc_waiters *pmc_groups_prepare_check(struct pmc_groups *groups);
/* Appends which targets and filters work here to /host's `checks`. */
void pmc_groups_check(struct pmc_groups *groups, json_t *checks);

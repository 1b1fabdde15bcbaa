/* The group that `stat` arms for as long as it counts. When a call fails, the fleet's says why. */
#pragma once

#include <sys/types.h>

#include "exporter/pmcctl/client/fleet.h"
#include "pmc/spec.h"

/* Start with the fleet and the spec, which it borrows and completes. */
struct pmc_stat_group {
    struct pmc_fleet *fleet;
    json_t *spec;
    char path[sizeof "groups/" + PMC_NAME_SIZE + 32];
    json_t *asked;    /* the events as the user listed them, if any had to be left out */
    json_t *left_out; /* a list like a reading's `unavailable` */
    int64_t renewal;  /* when its ttl is next renewed, or 0 for never */
};

/* Chooses the job, the ttl and, if the user has not, the events. Call it once, first. */
bool pmc_stat_group_prepare(struct pmc_stat_group *group, bool counts_child);
/* `child` is the process to count from its exec, or 0 if the spec has the target. */
bool pmc_stat_group_arm(struct pmc_stat_group *group, pid_t child);
/* Call it at least once a minute. */
void pmc_stat_group_renew(struct pmc_stat_group *group);
/* A new reading that also has the events left out, or NULL. `action` is NULL or "reset". */
json_t *pmc_stat_group_read(struct pmc_stat_group *group, const char *action);
void pmc_stat_group_remove(struct pmc_stat_group *group);
void pmc_stat_group_free(struct pmc_stat_group *group);

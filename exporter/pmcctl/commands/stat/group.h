/* A group that lasts as long as a command counts. When a call fails, the fleet's says why. */
#pragma once

#include <sys/types.h>

#include "exporter/pmcctl/client/fleet.h"
#include "pmc/spec.h"

#define PMC_STAT_RESET "reset?previous=true"

/* Start with the fleet and the spec, which it borrows and completes. */
struct pmc_stat_group {
    struct pmc_fleet *fleet;
    json_t *spec;
    size_t number; /* tells the groups of one command apart */

    char path[sizeof "groups/" + PMC_NAME_SIZE + 48];
    json_t *asked;    /* the events' names, as the user listed them */
    json_t *left_out; /* a list like a reading's `unavailable` */
    int64_t renewal;  /* when its ttl is next renewed, or 0 for never */
    json_t *last;     /* its reading once its target has ended, soon after which it goes */
};

/* Whether a spec names any events, presets or metrics. */
bool pmc_stat_spec_counts(const json_t *spec);
bool pmc_stat_spec_may_have_metrics(const json_t *spec);

/*
 * `child` is the process to count from its exec, or 0 if the spec has the target. Events that the
 * host lacks are left out, unless all are. After its removal, it may be armed again.
 */
bool pmc_stat_group_arm(struct pmc_stat_group *group, pid_t child);
/* Call it at least once a minute. */
void pmc_stat_group_renew(struct pmc_stat_group *group);
/*
 * A new reading, or NULL. Its events are in the user's order, with those that were left out, and
 * those that were named again marked "repeated". `action` is NULL, "start" or PMC_STAT_RESET.
 */
json_t *pmc_stat_group_read(struct pmc_stat_group *group, const char *action);
void pmc_stat_group_remove(struct pmc_stat_group *group);
void pmc_stat_group_free(struct pmc_stat_group *group);

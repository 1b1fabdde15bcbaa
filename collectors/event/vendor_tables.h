/* Finds this CPU's folder among perf's tables, loads it, and says which PMU each event is for. */
#pragma once

#include "internal.h"

/* The catalogue's name for the events of these tables. */
#define PMC_VENDOR "vendor"

/* The tables' event of this name on this PMU, or NULL. */
const struct pmc_vendor_entry *pmc_vendor_event(struct pmc_catalogue *catalogue,
                                                const struct pmc_pmu *pmu, const char *name);
/* The same on any PMU, whether or not this host has that. */
const struct pmc_vendor_entry *pmc_vendor_event_anywhere(struct pmc_catalogue *catalogue,
                                                         const char *name);
/* A name that two kinds of core share is visited as PMU/NAME/ for each. */
void pmc_vendor_walk(struct pmc_catalogue *catalogue, struct pmc_walk *walk);
/* Appends the check of the tables. */
void pmc_vendor_check(struct pmc_catalogue *catalogue, json_t *checks);

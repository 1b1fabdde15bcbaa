/* What `top` shows: the rates between two scrapes. */
#pragma once

#include "pmc/cpus.h"

/* Start with a zeroed one. */
struct pmc_rates {
    const struct pmc_cpus *cpus;     /* those to keep, or NULL for all */
    const char *only;                /* the group or slice to keep, or NULL for all */
    struct pmc_series_total *totals; /* each series' value in the last scrape */
    int64_t time;                    /* of that scrape, or 0 */
};

/*
 * Takes in a scrape, which it cuts up, and returns a new frame of rates per second:
 *
 *     {"seconds": since the last scrape,
 *      "groups": {NAME: {"all" or CPU: {EVENT: rate, METRIC: value}}}, "slices": likewise,
 *      "cgroups": {GROUP: {PATH: likewise}},
 *      "metrics": {METRIC: unit}, which has "IPC" too,
 *      "pods": {PATH: {"name": "NAMESPACE/POD/CONTAINER", "sandbox": true or false}},
 *      "nics": {"SOURCE/DEVICE": {"receive_bytes": rate, ...}},
 *      "unavailable": {REASON: {"KIND NAME": true}}}
 *
 * A series has no rate until it has been seen twice.
 */
json_t *pmc_rates_update(struct pmc_rates *rates, char *metrics, int64_t now);
void pmc_rates_free(struct pmc_rates *rates);

/*
 * What was asked for and is not measured, and why. Each gap is one `pmc_unavailable` series, one
 * entry in a reading, and one log line when it opens. For the loop's thread alone.
 */
#pragma once

#include "pmc/error.h"
#include "pmc/series.h"

/* The gaps of one thing. Its owner fills the three borrowed names and zeroes the rest. */
struct pmc_gaps {
    const char *kind;
    const char *name;
    const char *job; /* or NULL */
    bool quiet;      /* log nothing: the thing may never be armed */
    size_t count;
    struct pmc_gap *first;
};

/* Opens the gap for an item, such as an event or "cpu3", or updates its cause. */
void pmc_gaps_set(struct pmc_gaps *gaps, const char *item, const struct pmc_error *cause);
void pmc_gaps_clear(struct pmc_gaps *gaps, const char *item);
void pmc_gaps_clear_all(struct pmc_gaps *gaps);

/* Ends `quiet` and logs what it held back. */
void pmc_gaps_announce(struct pmc_gaps *gaps);
void pmc_gaps_collect(const struct pmc_gaps *gaps, struct pmc_scrape *scrape);
/* Appends {"kind", "name", "item", "reason", "detail", "hint"} for each. */
void pmc_gaps_describe(const struct pmc_gaps *gaps, json_t *array);

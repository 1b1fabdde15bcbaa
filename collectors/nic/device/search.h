/*
 * A pass over register names, under a budget of CPU time.
 * Globs and suggestions cost the product of four sizes, and the loop's thread pays for it.
 */
#pragma once

#include "names.h"
#include "pmc/error.h"

/* Start with `struct pmc_search search = {0}`. */
struct pmc_search {
    bool unbounded; /* for the configuration, which must mean the same on every host */
    bool spent;
    unsigned steps;
    int64_t began;
};

/* Call before each name. False from the moment that the budget is spent. */
bool pmc_search_step(struct pmc_search *search);
/* False, with the error filled, if the search was cut short. */
bool pmc_search_finished(const struct pmc_search *search, struct pmc_error *error);

/* Puts the names that are nearest to `wanted` in an error's hint; yields false. */
bool pmc_search_suggest(const struct pmc_name *names, const char *wanted, struct pmc_error *error);

bool pmc_is_glob(const char *text);
/* Refuses a list of names and globs that has too many of the latter. */
bool pmc_globs_check(const json_t *list, struct pmc_error *error);

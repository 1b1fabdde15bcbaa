/* The `nics` section: which discovered devices and statistics exist for us. Any thread may ask. */
#pragma once

#include "pmc/error.h"

/* A new filter in one spelling, so that equal ones compare equal. `section` may be NULL. */
json_t *pmc_filter_new(json_t *section, struct pmc_error *error);
/* Logs a warning for each glob that looks like a regular expression. */
void pmc_filter_warn(json_t *filter);

/* Whether "devices" or "stats" lets through a thing that goes by either of two names. */
bool pmc_filter_admits(const json_t *filter, const char *part, const char *name, const char *alias);

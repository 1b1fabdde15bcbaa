/* The `nics` section: which discovered devices and statistics exist for us. Any thread may ask. */
#pragma once

#include "pmc/error.h"

struct pmc_filter;

/* `section` may be NULL. Elsewhere, a NULL filter admits everything. */
struct pmc_filter *pmc_filter_new(json_t *section, struct pmc_error *error);
/* Releases the filter at `place`, and holds another there. */
void pmc_filter_assign(struct pmc_filter **place, struct pmc_filter *filter);
bool pmc_filter_equals(const struct pmc_filter *a, const struct pmc_filter *b);
/* Logs a warning for each glob that looks like a regular expression. */
void pmc_filter_warn(const struct pmc_filter *filter);

/* Whether "devices" or "stats" lets through a thing that goes by either of two names. */
bool pmc_filter_admits(const struct pmc_filter *filter, const char *part, const char *name,
                       const char *alias);

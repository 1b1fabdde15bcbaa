/* The `nics` section: which discovered devices and statistics exist for us. Any thread may ask. */
#pragma once

#include "pmc/error.h"

struct pmc_nic_filter;

/* `section` may be NULL. Elsewhere, a NULL filter admits everything. */
struct pmc_nic_filter *pmc_nic_filter_new(json_t *section, struct pmc_error *error);
/* Releases the filter at `place`, and holds another there. */
void pmc_nic_filter_assign(struct pmc_nic_filter **place, struct pmc_nic_filter *filter);
bool pmc_nic_filter_equals(const struct pmc_nic_filter *a, const struct pmc_nic_filter *b);
/* Logs a warning for each glob that looks like a regular expression. */
void pmc_nic_filter_warn(const struct pmc_nic_filter *filter);

/* Whether "devices", "drivers" or "stats" lets through a thing that has either of two names. */
bool pmc_nic_filter_admits(const struct pmc_nic_filter *filter, const char *part, const char *name,
                           const char *alias);
/* Whether one of those parts can leave anything out. */
bool pmc_nic_filter_narrows(const struct pmc_nic_filter *filter, const char *part);

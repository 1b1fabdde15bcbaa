/* The top-down tree, which perf's tables give only through the names of metric groups. */
#pragma once

#include "pmc/event_tables.h"

/* From 1 at the top; 0 for a metric outside the tree. */
unsigned pmc_topdown_level(const struct pmc_vendor_entry *metric);
/* The name of its parent, which the tables own; or NULL. Arm's tables name none. */
const char *pmc_topdown_parent(const struct pmc_vendor_tables *tables,
                               const struct pmc_vendor_entry *metric);
/* Adds to a metric's row of /metrics where it is in the tree, and how to sample its cause. */
void pmc_topdown_describe(const struct pmc_vendor_tables *tables,
                          const struct pmc_vendor_entry *metric, json_t *row);

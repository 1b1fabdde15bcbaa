/* Asks the kernel which events it will count together, without a target and without counting. */
#pragma once

#include "collectors/group/core/group.h"

/* The preset leaves the PMU's counters to others where it can. Events named one by one do not. */
bool pmc_feed_prefers_ipc_registers(const struct pmc_feed *feed);
/* A configured group loses the events that are refused. Call it before any target is made. */
bool pmc_group_probe(struct pmc_group *group, struct pmc_error *error);

/* The names that mean the same on every CPU: hardware, software and cache events, and raw codes. */
#pragma once

#include "builder.h"

/* Sets the type and config of a generic or raw name, such as "cycles" or "r00c0". */
bool pmc_generic_find(const char *name, struct perf_event_attr *attr);
/* Points a generic or raw encoding at one PMU. */
bool pmc_generic_aim(const struct pmc_builder *builder, const struct pmc_pmu *pmu,
                     struct perf_event_attr *attr, struct pmc_error *error);
bool pmc_generic_parse(struct pmc_builder *builder, const struct perf_event_attr *attr,
                       struct pmc_error *error);
void pmc_generic_walk(bool hardware, struct pmc_walk *walk);

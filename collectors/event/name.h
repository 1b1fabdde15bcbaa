/* Tells the spellings of an event apart, and suggests names for one that is none of them. */
#pragma once

#include "builder.h"

/* Fills a builder. On success its event is the caller's to free; on failure there is none. */
bool pmc_name_parse(struct pmc_builder *builder, struct pmc_catalogue *catalogue, const char *name,
                    unsigned levels, struct pmc_error *error);
/* Visits the events that the kernel names on one PMU. */
bool pmc_pmu_walk(const struct pmc_catalogue *catalogue, const struct pmc_pmu *pmu,
                  struct pmc_walk *walk, struct pmc_error *error);

/* The metrics of a plan while it is being made. */
#pragma once

#include "binding.h"

#define PMC_HINT_METRICS "search for metrics with `pmcctl metrics PATTERN` or GET /api/v1/metrics"

struct pmc_planner {
    struct pmc_inputs inputs;
    size_t variant, count;
    struct pmc_bound_metric *bound; /* room for PMC_MAX_METRICS */
};

/* Binds one more metric. It may have a fault. */
struct pmc_bound_metric *pmc_planner_add(struct pmc_planner *planner,
                                         const struct pmc_definition *definition,
                                         struct pmc_error *error);
/* Drops all but the first `count`. */
void pmc_planner_keep(struct pmc_planner *planner, size_t count);
/* Fails with the first fault, if every metric from `first` on has one. */
bool pmc_planner_any_counts(const struct pmc_planner *planner, size_t first,
                            struct pmc_error *error);

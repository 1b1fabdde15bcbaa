#include "planner.h"

#include "grain.h"

struct pmc_bound_metric *pmc_planner_add(struct pmc_planner *planner,
                                         const struct pmc_definition *definition,
                                         struct pmc_error *error)
{
    struct pmc_bound_metric *bound = &planner->bound[planner->count];

    if (planner->count == PMC_MAX_METRICS) {
        pmc_error_set(error, PMC_LIMIT, "put the rest in another group",
                      "a group holds at most %d metrics", PMC_MAX_METRICS);
        return NULL;
    }
    if (!pmc_bind(&planner->inputs, definition, bound, error))
        return NULL;
    if (!pmc_grain_check(&planner->inputs, bound, error)) {
        pmc_metric_clear(&bound->metric);
        return NULL;
    }
    if (bound->metric.fault)
        bound->metric.input_count = 0; /* so that nothing is counted for it */
    planner->count++;
    return bound;
}

void pmc_planner_keep(struct pmc_planner *planner, size_t count)
{
    while (planner->count > count)
        pmc_metric_clear(&planner->bound[--planner->count].metric);
}

bool pmc_planner_any_counts(const struct pmc_planner *planner, size_t first,
                            struct pmc_error *error)
{
    if (first == planner->count)
        return true;
    for (size_t i = first; i < planner->count; i++)
        if (!planner->bound[i].metric.fault)
            return true;
    *error = *planner->bound[first].metric.fault;
    return false;
}

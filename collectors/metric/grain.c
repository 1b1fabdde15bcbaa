#include "grain.h"

#include <stdlib.h>

static const struct grain {
    enum pmc_part part;
    const char *cause, *cpus_hint, *series_hint;
} whole_cores = {PMC_PART_CORE, "uses a count that a core's threads share",
                 "put both threads of each core in cpus", "set aggregate to socket or host"},
  whole_dies = {PMC_PART_DIE, "sets a package's events against those of its cores",
                "put all of a socket's CPUs in cpus", "set aggregate to socket or host"},
  whole_target = {PMC_PART_HOST, "sets counters against times that are not kept for each CPU", NULL,
                  "set aggregate to host"};

/* NULL if one CPU will do. Notes which PMU decides what the metric's constants describe. */
static const struct grain *find_grain(struct pmc_bound_metric *bound)
{
    struct pmc_metric *metric = &bound->metric;
    bool of_cores = false, of_packages = false, of_counters = false, of_target = false;

    for (size_t i = 0; i < metric->input_count; i++) {
        const struct pmc_event *event = bound->inputs[i]->event;

        if (!event) {
            of_target = true;
            continue;
        }

        const struct pmc_pmu *pmu = event->encodings[0].pmu;
        of_counters = true;
        of_cores |= pmu->class == PMC_PMU_CORE;
        of_packages |= pmu->per_package;
        if (pmu->per_package || (pmu->hybrid && event->count == 1 && !of_packages))
            metric->counted_on = pmu;
    }
    metric->of_whole_target = of_target && !of_counters;
    if (of_target && of_counters)
        return &whole_target;
    if (of_cores && of_packages)
        return &whole_dies;
    return bound->shares_core ? &whole_cores : NULL;
}

static bool set_fault(struct pmc_error **fault, const struct pmc_metric *metric,
                      const struct grain *grain, const char *consequence, const char *hint,
                      struct pmc_error *error)
{
    *fault = malloc(sizeof **fault);
    if (!*fault)
        return pmc_fail_memory(error);
    pmc_error_set(*fault, PMC_UNSUPPORTED, hint, "%.160s %s, so %s", metric->name, grain->cause,
                  consequence);
    return true;
}

bool pmc_grain_check(const struct pmc_inputs *inputs, struct pmc_bound_metric *bound,
                     struct pmc_error *error)
{
    const struct pmc_metrics_request *request = inputs->request;
    struct pmc_metric *metric = &bound->metric;
    const struct grain *grain = metric->fault ? NULL : find_grain(bound);

    if (!grain)
        return true;
    if (grain->cpus_hint && !pmc_topology_is_whole(inputs->catalogue, grain->part, request->cpus))
        return set_fault(&metric->fault, metric, grain, "it has no meaning for these CPUs",
                         grain->cpus_hint, error);

    bool split = grain->part == PMC_PART_HOST ? request->aggregate != PMC_BY_HOST
                                              : pmc_inputs_split(inputs, grain->part);
    if (split)
        return set_fault(&metric->series_fault, metric, grain,
                         "it has a value in the reading, and no series at this aggregate",
                         grain->series_hint, error);
    return true;
}

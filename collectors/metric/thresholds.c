#include "thresholds.h"

#include <stdlib.h>

#include "expression.h"

/* Turns a node that names a metric into one that has its place in the plan. */
static bool bind_metric(struct pmc_planner *planner, struct pmc_node *node, const char *core,
                        bool may_add)
{
    struct pmc_catalogue *catalogue = planner->inputs.catalogue;
    const struct pmc_vendor_entry *entry = pmc_find_vendor_metric(catalogue, node->name, core);
    struct pmc_error ignored;
    size_t place = 0;

    if (!entry)
        return false;
    while (place < planner->count && planner->bound[place].entry != entry)
        place++;
    if (place == planner->count) {
        struct pmc_definition definition = pmc_definition_of(catalogue, entry);

        if (!may_add || !pmc_planner_add(planner, &definition, &ignored))
            return false;
        planner->bound[place].ungrouped = true; /* so it takes the events that are counted anyway */
    }
    *node = (struct pmc_node){PMC_OP_METRIC, .operands = {place}};
    return !planner->bound[place].metric.fault;
}

static bool bind_nodes(struct pmc_planner *planner, struct pmc_expression *threshold,
                       const char *core, bool may_add)
{
    for (size_t i = 0; i < threshold->count; i++) {
        struct pmc_node *node = &threshold->nodes[i];

        if (node->operation == PMC_OP_NUMBER || node->operation >= PMC_OP_NEGATE)
            continue;
        if (node->operation != PMC_OP_NAME || !bind_metric(planner, node, core, may_add))
            return false;
    }
    return true;
}

void pmc_thresholds_plan(struct pmc_planner *planner, size_t first, size_t end, bool may_add)
{
    for (size_t i = first; i < end; i++) {
        const struct pmc_vendor_entry *entry = planner->bound[i].entry;
        struct pmc_metric *metric = &planner->bound[i].metric;
        size_t before = planner->count;
        struct pmc_error ignored;

        free(metric->threshold);
        metric->threshold = NULL;
        if (!entry || !*entry->threshold || metric->fault)
            continue;

        struct pmc_expression *threshold = pmc_expression_parse(entry->threshold, &ignored);
        if (threshold && bind_nodes(planner, threshold, metric->pmu, may_add)) {
            metric->threshold = threshold;
        } else {
            free(threshold);
            pmc_planner_keep(planner, before);
        }
    }
}

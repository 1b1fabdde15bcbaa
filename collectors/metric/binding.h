/* Binds a metric's names to this host: to its events, its constants and other metrics. */
#pragma once

#include "definition.h"
#include "inputs.h"

enum {
    PMC_MAX_INPUTS = 256,    /* of one metric */
    PMC_MAX_REFERENCES = 32, /* in a chain of metrics that use each other */
};

/* A metric before its events have places in sets. Its `inputs` are allocated, but not filled. */
struct pmc_bound_metric {
    struct pmc_metric metric;
    const struct pmc_metric_input *inputs[PMC_MAX_INPUTS];
    const struct pmc_vendor_entry *entry; /* as in its definition */
    bool ungrouped;
    bool
        shares_core; /* it halves a count of the whole core, which is right only for both threads */
    bool needs_core; /* it uses a metric that each kind of core defines: bind it once for each */
};

/* What this host lacks becomes the metric's fault. After a failure there is nothing to clear. */
bool pmc_bind(struct pmc_inputs *inputs, const struct pmc_definition *definition,
              struct pmc_bound_metric *bound, struct pmc_error *error);
void pmc_metric_clear(struct pmc_metric *metric);

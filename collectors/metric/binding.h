/* Binds a metric's names to this host: to its events, its constants and other metrics. */
#pragma once

#include "inputs.h"

enum {
    PMC_MAX_INPUTS = 256,    /* of one metric */
    PMC_MAX_REFERENCES = 32, /* in a chain of metrics that use each other */
};

struct pmc_definition {
    const char *name, *text;
    const char *scale_unit; /* as in "100%"; may be NULL */
    bool from_user;         /* it sees the request's formulas, and its mistakes are errors */
    const char *core;       /* the core PMU of a hybrid CPU that it is for, or NULL */
    unsigned instance;      /* the value of `?` */
};

/* A metric before its events have places in sets. Its `inputs` are allocated, but not filled. */
struct pmc_bound_metric {
    struct pmc_metric metric;
    const struct pmc_metric_input *inputs[PMC_MAX_INPUTS];
    bool ungrouped;
    bool needs_core; /* it uses a metric that each kind of core defines: bind it once for each */
};

/* What this host lacks becomes the metric's fault. After a failure there is nothing to clear. */
bool pmc_bind(struct pmc_inputs *inputs, const struct pmc_definition *definition,
              struct pmc_bound_metric *bound, struct pmc_error *error);
void pmc_metric_clear(struct pmc_metric *metric);

struct pmc_definition pmc_definition_of(const struct pmc_catalogue *catalogue,
                                        const struct pmc_vendor_entry *entry);
/* The tables' metric of this name: that of `core` if there is one for each kind. Or NULL. */
const struct pmc_vendor_entry *pmc_find_vendor_metric(struct pmc_catalogue *catalogue,
                                                      const char *name, const char *core);

/* The presets. Each has variants, of which a host takes the first that it can count. */
#pragma once

#include "pmc/error.h"

enum { PMC_PRESET_EVENTS = 5, PMC_PRESET_METRICS = 4 };

struct pmc_preset_metric {
    const char *name, *expression;
    const char *scale_unit; /* NULL if the expression names a vendor's metric, scale and all */
};

/* Each list ends with an empty row. */
struct pmc_preset_variant {
    const char *formula, *promql;
    const char *events[PMC_PRESET_EVENTS + 1]; /* or those that its metrics need */
    struct pmc_preset_metric metrics[PMC_PRESET_METRICS + 1];
};

struct pmc_preset {
    const char *name, *description;
    const struct pmc_preset_variant *variants;
    bool of_cores; /* its metrics describe a core, so a hybrid CPU has them for each kind */
    bool has_generic_events; /* its metrics do, so a variant's `events` are tried on the kernel */
    unsigned level;          /* of its metrics in the top-down tree, or 0 */
};

extern const struct pmc_preset pmc_presets[];

const struct pmc_preset *pmc_preset_find(const char *name, struct pmc_error *error);
